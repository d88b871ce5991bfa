import json
import os
import subprocess

import pytest

from support import ROOT
from support.forks import PYTHON
from support.mail import ASSISTANT, OWNER, PASSWORD, write_dotenv
from yoker.errors import ConfigurationError
from yoker_assistant.settings import load_settings

EXAMPLE = ROOT / "examples" / ".env.example"
ACCOUNT = {"imap_host": "i.test", "smtp_host": "s.test", "username": ASSISTANT, "password": "p"}


def test_the_example_loads_as_people_save_it(project):
    (project / ".env").write_bytes(EXAMPLE.read_bytes())
    plain = load_settings(project)
    assert (plain.account.imap_port, plain.account.smtp_port, plain.poll_seconds) == (993, 587, 60)
    text = EXAMPLE.read_text().replace("=", " = ").replace("\n", " \r\n\r\n")
    (project / ".env").write_text(text.replace("owner@", "Owner@"), "utf-8-sig")
    assert load_settings(project) == plain


def test_the_environment_outranks_the_file_which_never_enters_it(project, monkeypatch):
    write_dotenv(project, imap_port=1, password="a${HOME}b")
    monkeypatch.setenv("EMAIL_IMAP_PORT", "2")
    settings = load_settings(project)
    assert (settings.account.imap_port, settings.account.secret) == (2, "a${HOME}b")
    assert "EMAIL_PASSWORD" not in os.environ
    assert "HOME" not in repr(settings)


def test_a_file_cannot_redirect_the_password_of_the_environment(project, monkeypatch):
    write_dotenv(project)
    monkeypatch.setenv("EMAIL_PASSWORD", "mine")
    with pytest.raises(ConfigurationError, match="in the same place"):
        load_settings(project)


def test_accounts_and_the_allow_list_as_json(project):
    accounts = json.dumps([ACCOUNT | {"name": "work", "smtp_port": 465}, ACCOUNT])
    listed = json.dumps({"domains": ["B.test"]})
    write_dotenv(project, accounts_json=accounts, recipient_whitelist_json=listed)
    settings = load_settings(project)
    assert settings.account.smtp_port == 587
    assert (settings.allowed.has("a@b.test"), settings.allowed.has(OWNER)) == (True, False)
    write_dotenv(project, accounts_json=accounts, account_name="work")
    assert load_settings(project).account.smtp_port == 465


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"imap_host": None, "username": ""}, "Set EMAIL_IMAP_HOST, EMAIL_USERNAME"),
        ({"password": None}, "Set EMAIL_PASSWORD"),
        ({"auth_method": "OAuth2"}, "Set EMAIL_OAUTH2_TOKEN"),
        ({"imap_port": "imaps"}, "EMAIL_IMAP_PORT is wrong"),
        ({"smtp_host": "smtp://a.test"}, "EMAIL_SMTP_HOST is wrong"),
        ({"poll_seconds": "nan"}, "EMAIL_POLL_SECONDS is wrong"),
        ({"dns_server": "dns.test"}, "EMAIL_DNS_SERVER is wrong"),
        ({"dns_server": "127.0.0.1:70000"}, "EMAIL_DNS_SERVER is wrong"),
        ({"aliases": "me"}, "EMAIL_ALIASES is wrong"),
        ({"recipient_whitelist_domains": "a.test, Gmail.com"}, "Anyone can have .* gmail.com"),
        ({"authserv_id": "*"}, "EMAIL_AUTHSERV_ID is wrong"),
        ({"recipient_whitelist_addresses": None}, "Set EMAIL_RECIPIENT_WHITELIST_ADDRESSES"),
        ({"recipient_whitelist_addresses": "*@a.test"}, "WHITELIST_ADDRESSES is wrong"),
        ({"recipient_whitelist_addresses": ASSISTANT}, "own address"),
        ({"accounts_json": PASSWORD}, "Write EMAIL_ACCOUNTS_JSON as an array"),
        ({"accounts_json": "[]"}, "no account named default"),
        ({"accounts_json": json.dumps([ACCOUNT | {"use_ssl": False}])}, "without TLS"),
    ],
)
def test_a_bad_setting_is_named(project, changes, message):
    write_dotenv(project, **changes)
    with pytest.raises(ConfigurationError, match=message) as raised:
        load_settings(project)
    assert PASSWORD not in str(raised.value)


def test_both_commands_refuse_to_start_and_say_what_to_set(project, yoker):
    write_dotenv(project, password=None)
    (project / "dotenv.py").write_text("raise SystemExit('the folder stood in for an import')")
    module = [PYTHON, "-m", "yoker_assistant", "--once"]
    for done in (yoker("assistant"), subprocess.run(module, capture_output=True, text=True)):
        assert (done.returncode, "Set EMAIL_PASSWORD" in done.stderr) == (1, True)


def test_the_home_folder_is_no_workspace(home, yoker):
    assert "a folder of its own" in yoker("assistant", cwd=home).stderr


def test_a_file_adds_nobody_to_the_allow_list_of_the_environment(project, monkeypatch):
    listed = json.dumps({"domains": ["a.test"]})
    write_dotenv(project, recipient_whitelist_json=listed, recipient_whitelist_domains="b.test")
    monkeypatch.setenv("EMAIL_RECIPIENT_WHITELIST_ADDRESSES", "me@c.test")
    allowed = load_settings(project).allowed
    assert (allowed.addresses, allowed.domains) == (["me@c.test"], [])


def test_a_file_cannot_choose_who_proves_the_senders_of_the_environment(project, monkeypatch):
    write_dotenv(project, dns_server="[::1]:5353")
    server = load_settings(project).dns_server
    assert (str(server.address), server.port) == ("::1", 5353)
    monkeypatch.setenv("EMAIL_RECIPIENT_WHITELIST_ADDRESSES", "me@c.test")
    with pytest.raises(ConfigurationError, match="Set EMAIL_DNS_SERVER in the same place"):
        load_settings(project)


def test_a_misspelled_name_is_pointed_out(project, caplog):
    write_dotenv(project, max_reply_per_hour=5, poll_seconds=5)
    load_settings(project)
    assert caplog.messages == ["EMAIL_MAX_REPLY_PER_HOUR in .env is no setting of the assistant's."]
