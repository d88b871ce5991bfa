"""What counts as a secret: `detector` recognises secret files, and `masking` hides secret text."""
