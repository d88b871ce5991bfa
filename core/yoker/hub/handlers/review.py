"""Handles the commands of a review."""

import asyncio
import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import replace

from yoker.diffing import count_lines
from yoker.errors import StorageError, ValidationError
from yoker.files import current_branch
from yoker.hub import commands, review
from yoker.hub.handlers import turns
from yoker.hub.handlers.undo import file_diffs, tell_of_reversal
from yoker.hub.live_session import LiveSession
from yoker.review import scopes
from yoker.review.comments import PlacedComment, as_message, placed
from yoker.review.state import Comment
from yoker.review.subject import subject_for
from yoker.text import BOM, MAX_EDIT_BYTES, counted, decode, list_names, readable
from yoker.undo.checkpoints import BAD_PATH
from yoker.undo.file_plans import Disk, FilePlan

MAX_COMMENT_CHARACTERS = 100_000


async def get_review(command: review.GetReview, live: LiveSession) -> review.Review:
    await live.session.settle_commands()
    place = max(live.session.context.checkpoints.steps, default=-1) + 1
    plans, left_out = await _changes(command.scope, live)
    files = await asyncio.to_thread(_review_files, plans, live)
    return review.Review(files, await _comments(live), place, left_out)


async def read_file(command: review.ReadReviewedFile, live: LiveSession) -> str:
    def work() -> str:
        _require_reviewable(command.path, live)
        data = _contents_of(command.path, command.version, live)
        if data is None:
            raise ValidationError("The file has changed, or has no text here. Look again.")
        if b"\0" in data or len(data) > MAX_EDIT_BYTES:
            raise ValidationError("Only a text of up to 5 MB is shown. Open it in your editor.")
        return readable(live.session.masker.mask(decode(data).removeprefix(BOM)))

    return await asyncio.to_thread(work)


async def count_changes(_: review.CountChanges, live: LiveSession) -> list[review.FileCount]:
    plans = (await _changes("session", live))[0]
    files = await asyncio.to_thread(file_diffs, plans, live, is_backwards=True)
    return [
        review.FileCount(file.path, *count_lines(file.diff), file.decides_what_runs)
        for file in files
    ]


async def save_comment(command: review.SaveComment, live: LiveSession) -> list[PlacedComment]:
    store = live.session.context.review
    comment = replace(command.comment, text=command.comment.text.strip(), is_sent=False)
    if len(comment.text) > MAX_COMMENT_CHARACTERS:
        raise ValidationError("A comment takes up to 100,000 characters. Name a file instead.")
    comments = {each.id: each for each in store.state.comments}
    if comment.id in comments:
        comment = replace(comments[comment.id], text=comment.text, is_sent=False)
    elif comment.text:
        _keep_commented_version(comment, live)
        comment = replace(comment, id=max(comments, default=0) + 1)
    comments[comment.id] = comment
    kept = tuple(each for each in comments.values() if each.text)
    store.save(replace(store.state, comments=kept))
    return await _comments(live)


async def send_comments(command: review.SendComments, live: LiveSession) -> None:
    store = live.session.context.review
    comments = await _comments(live)
    before = store.state.comments
    # Another front end may have sent or changed some during the wait.
    unsent = [each for each in comments if each.comment in before and not each.comment.is_sent]
    if not unsent:
        raise ValidationError("There is no comment to send. Write one first.")
    ids = {each.comment.id for each in unsent}
    kept = tuple(replace(each, is_sent=each.id in ids) for each in before if not each.is_sent)
    store.save(replace(store.state, comments=kept))
    try:
        await turns.prompt(commands.Prompt(command.session, as_message(unsent)), live)
    except BaseException:
        store.save(replace(store.state, comments=before))
        raise


async def mark_seen(command: review.MarkSeen, live: LiveSession) -> None:
    store = live.session.context.review
    seen = {path: version for path, version in store.state.seen.items() if path != command.path}
    if command.version is not None:
        seen[command.path] = command.version
    store.save(replace(store.state, seen=seen))


async def note_looked(command: review.NoteLooked, live: LiveSession) -> None:
    store = live.session.context.review
    paths = (path.removesuffix("/") for path in command.paths)
    looked = store.state.looked | dict.fromkeys(paths, command.place)
    if command.place:  # A session that has changed nothing leaves no file.
        store.save(replace(store.state, looked=looked))


async def revert_change(command: review.RevertChange, live: LiveSession) -> None:
    async def work() -> None:
        session = live.session
        await session.settle_commands()
        plans, _ = await _changes(command.scope, live)
        shown = next((plan for plan in plans if _digest(plan) == command.digest), None)
        if shown is None or shown.path != command.path.removesuffix("/"):
            raise ValidationError(
                f"{command.path} has changed since it was shown, so nothing was done. Look again."
            )
        if shown.now.is_unsaved or shown.then.is_unsaved:
            raise ValidationError(f"No copy of {shown.path} is kept. Try /undo, or git.")
        plan = await asyncio.to_thread(session.undo.revert_plan, shown, command.hunks)
        await asyncio.to_thread(session.undo.apply, plan, max(session.context.ids, default=0))
        await tell_of_reversal(plan, live, is_part=plan.files[0].then != shown.then)

    # Stopping half-way would leave files changed, and the model without its note.
    await asyncio.shield(live.start("restoring", work, can_stop=False))


async def draft_commit(command: review.DraftCommit, live: LiveSession) -> review.CommitDraft:
    plans, _ = await _changes("uncommitted", live)
    paths = set(command.paths)
    files = await asyncio.to_thread(_review_files, [p for p in plans if p.path in paths], live)
    if not files:
        raise ValidationError("There is nothing to commit: git has these files, or ignores them.")
    branch = current_branch(live.session.workspace.root)
    context = live.session.context
    shown = {file.path for file in files}
    subject = subject_for(shown, context.checkpoints, context.ids, context.messages)
    if not subject:
        from yoker.sessions.worktrees.record import merged_subject

        root = live.session.workspace.root
        contents = {f"{root}/{file.path}": file.version for file in files}
        subject = await asyncio.to_thread(merged_subject, live.session.project.storage, contents)
    return review.CommitDraft(files, branch, subject)


async def commit(command: review.CommitFiles, live: LiveSession) -> str:
    # Git's libraries load when first needed.
    from yoker.review.commit import commit_files
    from yoker.review.uncommitted import open_repository

    async def work() -> str:
        plans, _ = await _changes("uncommitted", live)
        digests = {plan.path: _digest(plan) for plan in plans}
        paths = sorted(command.digests)
        if changed := [path for path in paths if digests.get(path) != command.digests[path]]:
            names = list_names(changed)
            raise ValidationError(f"Nothing was committed: {names} changed meanwhile. Look again.")
        repository = await open_repository(live.session.tool_context)
        made = await commit_files(repository, paths, command.message)
        summary = f"Committed {counted(len(paths), 'file')} as {made}"
        live.tell(f"The user committed {list_names(paths)} as {made}", summary)
        store = live.session.context.review
        comments = store.state.comments
        still_open = tuple(each for each in comments if not (each.is_sent and each.path in paths))
        with contextlib.suppress(StorageError):  # The commit has been made all the same.
            store.save(replace(store.state, comments=still_open))
        return made

    return await asyncio.shield(live.start("committing", work, can_stop=False))


async def _changes(scope: review.Scope, live: LiveSession) -> tuple[list[FilePlan], list[str]]:
    """Return the plans that would take a scope's changes back, and the paths that are left out."""
    session = live.session
    if scope == "uncommitted":
        from yoker.review.uncommitted import open_repository, uncommitted_changes

        return await uncommitted_changes(await open_repository(session.tool_context))
    if scope == "turn":
        checkpoints = session.context.checkpoints
        return await asyncio.to_thread(scopes.changes_of_last_turn, checkpoints, session.undo), []
    places = session.context.review.state.looked if scope == "new" else {}
    return await asyncio.to_thread(scopes.changes_since, places, session.undo), []


def _review_files(plans: Sequence[FilePlan], live: LiveSession) -> list[review.ReviewFile]:
    seen = live.session.context.review.state.seen
    by_path = {plan.path: plan for plan in plans}
    files = []
    for file in file_diffs(plans, live, is_backwards=True):
        plan = by_path[file.path.removesuffix("/")]
        version = plan.now.content
        is_seen = seen.get(file.path) == version
        files.append(
            review.ReviewFile(**vars(file), version=version, digest=_digest(plan), is_seen=is_seen)
        )
    return sorted(files, key=lambda file: (not file.decides_what_runs, not file.is_certain))


def _digest(plan: FilePlan) -> str:
    return hashlib.sha256(repr((plan.path, plan.now, plan.then)).encode()).hexdigest()


async def _comments(live: LiveSession) -> list[PlacedComment]:
    session = live.session
    store = session.context.review
    comments = store.state.comments
    disk = Disk(session.workspace.root)

    def place(comment: Comment) -> PlacedComment:
        if session.workspace.is_secret(comment.path):  # It may have become one since.
            return PlacedComment(comment, comment.first, comment.last)
        return placed(comment, store.contents, disk, session.masker)

    return await asyncio.to_thread(lambda: list(map(place, comments)))


def _keep_commented_version(comment: Comment, live: LiveSession) -> None:
    """Check a new comment, and store what its file held, so that later changes can be shown."""
    _require_reviewable(comment.path, live)
    if comment.first:
        if not 0 <= comment.first - 1 <= comment.last:
            raise ValidationError(f"The review shows no such lines of {comment.path}.")
        live.session.context.review.contents.keep(_contents_of(comment.path, comment.version, live))


def _require_reviewable(path: str, live: LiveSession) -> None:
    """Raise unless the path lies in the workspace, or the session has changed it."""
    steps = list(live.session.context.checkpoints.steps.values())
    changed = (edit.path for step in steps for edit in step.files)
    name = path.removesuffix("/")
    if BAD_PATH.search(name) or (name.startswith("/") and name not in changed):
        raise ValidationError(f"{path!r} is not a file of this review.")


def _contents_of(path: str, version: str, live: LiveSession) -> bytes | None:
    """Return the file's bytes, if it holds this version."""
    workspace = live.session.workspace
    if workspace.is_secret(path):
        raise ValidationError(f"{path} may hold secrets, so its lines are not shown.")
    with contextlib.suppress(OSError):
        now, data = Disk(workspace.root).read(path)
        return data if now.content == version else None
    return None
