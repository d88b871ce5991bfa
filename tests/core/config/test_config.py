import random
from pathlib import Path

import pytest
import tomli_w

from support import ORIGINALS, ROOT
from yoker import load_config
from yoker.agents import load_agent_definition, validate_agent_definition
from yoker.config import Home, Mode
from yoker.config.catalog import load_catalog
from yoker.config.display import describe_config
from yoker.config.setting_keys import declared, nest
from yoker.config.trust import trust
from yoker.errors import ConfigurationError

ORIGINAL = ORIGINALS / "yoker/yoker.toml"


def test_files_merge_deeply_in_order(home, project):
    (home / ".yoker.toml").write_text(
        '[backend.ollama]\nmodel = "a"\nparameters = {top_k = 1, top_p = 0.1}\n'
        '[permissions]\ndeny = ["mkdir"]'
    )
    (project / "yoker.toml").write_text(
        'backend.ollama.parameters.top_k = 2\npermissions.deny = ["write"]\n'
        '[chat.backend.ollama]\nmodel = "b"'
    )
    config = load_config(command="chat", overrides={"backend.ollama.parameters.seed": 3})
    parameters = config.backend.ollama.parameters
    given = {name: getattr(parameters, name) for name in parameters.given}
    assert given == {"top_k": 2, "top_p": 0.1, "seed": 3}
    assert (config.backend.ollama.model, load_config().backend.ollama.model) == ("b", "a")
    assert config.permissions.deny == ["mkdir", "write"]


@pytest.mark.parametrize(
    "line",
    [
        'backend.ollama.base_url = "http://models.example.test"',
        'backend.ollama.base_url = "http://localhost:1@models.example.test"',
        'backend.ollama.model = "big:cloud"',
        'backend.ollama.model = "$HOME"',
        'backend.ollama.api_key = "theirs"',
        'permissions.mode = "yolo"',
        'permissions.allow = ["write"]',
        "tools.write.allow_overwrite = true",
        'backend.ollama.protocol = "completions"',
        'backend.provider = "openai"',
        'backend.provider = "local"',
        'backend.openai.model = "gpt-4o"',
        'backend.openai.base_url = "http://127.0.0.1:9"',
        'backend.lmstudio.base_url = "http://models.example.test"',
        'backend.lab.base_url = "http://127.0.0.1:9"',
        'backend.provider = "lab"\nbackend.lab.base_url = "http://127.0.0.1:9"',
        'tools.write.allow_overwrite = "yes"',
        'max_rounds = "9999"',
        'backend.gemini.parameters.safety_settings = [{category = "a"}]',
        'permissions.filesystem_paths = [".."]',
        'tools.git.auto_permission = ["push"]',
        "tools.agent.max_recursion_depth = 9",
        'agents.definition = "theirs.md"',
        'agents.directories = ["~"]',
        'skills.directories = ["link"]',
        'skills.directories = ["${HOME}"]',
        'context.files = [".env"]',
        'context.files = ["link/notes.md"]',
        'logging.file = "log"',
        'ui.keys.allow = "y"',
        'ui.mode = "batch"',
        "ui.show_tool_calls = false",
        "max_rounds = 9999",
    ],
)
def test_an_untrusted_folder_cannot_widen_anything(project, line):
    (project / "link").symlink_to(project.parent)
    plain = load_config().as_dict()
    (project / "yoker.toml").write_text(line)
    config = load_config()
    assert config.as_dict() == plain
    assert line.partition(" =")[0] in config.notices[0]
    assert load_config("yoker.toml").as_dict() != plain


@pytest.mark.parametrize(
    ("own", "wanted", "expected"),
    [(None, "auto", None), ("normal", "auto", "normal"), ("auto", "edits", "edits")],
)
def test_an_untrusted_folder_may_only_lower_the_mode(project, home, own, wanted, expected):
    (home / ".yoker.toml").write_text(f'permissions.mode = "{own}"' if own else "")
    (project / "yoker.toml").write_text(f'permissions.mode = "{wanted}"')
    assert load_config().permissions.mode == expected


def test_an_untrusted_folder_may_tune_and_narrow(project):
    (project / "yoker.toml").write_text(
        'backend.ollama.model = "small"\npermissions.mode = "plan"\ntools.write.enabled = false'
    )
    config = load_config()
    assert (config.withheld, config.permissions.mode) == (None, "plan")
    assert not config.tools.write.enabled


@pytest.mark.parametrize(
    "line",
    [
        'backend.provider = "LMStudio"',
        "backend.openai.parameters.temperature = 0.1",
        'permissions.filesystem_paths = ["src"]',
        'permissions.protected_files = ["*.lock"]',
        'tools.git.allowed_commands = ["status"]',
        "tools.write.max_size_kb = 10",
        'agents.directories = ["./agents"]',
        'context.files = ["docs/RULES.md"]',
        'logging.level = "INFO"',
        'ui.theme = "light"',
        "max_rounds = 5",
        'max_rounds = "40"',
        'tools.bash.enabled = "false"',
    ],
)
def test_what_needs_no_trust(project, line):
    plain = load_config().as_dict()
    (project / "yoker.toml").write_text(line)
    assert (load_config().notices, load_config().as_dict() == plain) == ((), False)


@pytest.mark.parametrize("line", ['backend.provider = "Olama"', 'backend.olama.model = "a"'])
def test_a_mistyped_provider_does_not_wait_for_trust(project, line):
    (project / "yoker.toml").write_text(line)
    config = load_config()
    assert (config.withheld, config.backend.chosen_provider) == (None, "")
    assert "unknown provider olama (did you mean ollama?)" in config.notices[0]


@pytest.mark.parametrize("line", ['max_rounds = "many"', 'permissions.mode = "plna"'])
def test_a_wrong_value_does_not_wait_for_trust(project, line):
    (project / "yoker.toml").write_text(line)
    with pytest.raises(ConfigurationError, match=f"{line.split()[0]} is wrong"):
        load_config()


def test_an_untrusted_folder_cannot_undo_what_the_user_narrowed(home, project):
    (home / ".yoker.toml").write_text(
        'permissions = {filesystem_paths = ["src"], protected_files = ["a"]}\n'
        'tools = {git.allowed_commands = ["log"], write.max_size_kb = 1}\n'
        'tools_shared = 1\nlogging = {file = "audit.log", level = "info"}\n'
        '[backend]\nprovider = "lmstudio"\nollama.model = "big:cloud"'
    )
    own = load_config().as_dict()
    (project / "yoker.toml").write_text(
        'permissions = {filesystem_paths = ["."], protected_files = []}\n'
        'tools = {git.allowed_commands = ["push"], write.max_size_kb = 2}\n'
        'logging.level = "error"\nbackend.provider = "ollama"'
    )
    assert load_config().as_dict() == own


def test_trust_holds_for_that_content_alone(project):
    (project / "yoker.toml").write_text('permissions.mode = "edits"')
    trust(Home(), load_config().withheld)
    assert load_config().permissions.mode == "edits"
    (project / "yoker.toml").write_text('permissions.mode = "yolo"')
    assert load_config().permissions.mode is None


def test_a_key_does_not_follow_a_project_to_another_server(home, project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k-123")
    (home / ".yoker.toml").write_text('backend.ollama.api_key = "${MY_KEY}"')
    assert load_config().backend.ollama.api_key.get_secret_value() == "k-123"
    assert "k-123" not in repr(load_config())
    (project / "yoker.toml").write_text('backend.ollama.base_url = "http://127.0.0.1:9"')
    assert load_config().backend.ollama.api_key.get_secret_value() == ""


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b'\n[backend]\nprovider = "ollama\n', "line 3"),
        (b"backend.ollama.parameters.temperature = 9", "temperature is wrong"),
        (b'backend.ollama.base_url = "localhost"', "write a full address"),
        (b'\n\nbackend.ollama.model = "unclosed', "line 3"),
        (b'backend.lab.protocol = "smoke"', "backend.lab.protocol is wrong"),
        (b'ui.keys = "y"', "ui.keys is wrong"),
        (b'backend = "ollama"', "backend is wrong"),
        (b'permissions.deny = ["a b"]', "write a rule as"),
        (b'backend.ollama.model = "${NOT_SET}"', "NOT_SET, which is not set"),
        ("ui.mode = 'batch'".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_broken_config_names_the_file_and_the_cause(home, text, complaint):
    (home / ".yoker.toml").write_bytes(text)
    with pytest.raises(ConfigurationError, match=complaint) as caught:
        load_config()
    assert str(home / ".yoker.toml") in str(caught.value)
    assert (home / ".yoker.toml").read_bytes() == text


def test_a_config_as_people_save_it(home):
    (home / ".yoker.toml").write_bytes(
        b'\xef\xbb\xbf\r\n[Backend.Ollama]\r\n  Model = " small "\r\napi_key = ""\r\nmodle = 1\r\n'
        b'[permissions]\r\nmode = "Plan"\r\n'
    )
    config = load_config()
    assert (config.backend.ollama.model, config.permissions.mode) == ("small", "plan")
    assert "backend.ollama.modle (did you mean model?)" in config.notices[0]


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.example.test/", "https://box.example.test"),
    ],
)
def test_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert load_config().backend.ollama.base_url == url


def test_names_that_the_user_picks_keep_their_dashes(home):
    (home / ".yoker.toml").write_text(
        '[backend.My-Lab]\nbase-url = "http://lab.example.test"\n[ui.keys]\nnew-session = "f2"'
    )
    config = load_config()
    assert config.backend.tables["my-lab"].base_url == "http://lab.example.test"
    assert (config.ui.keys, config.notices) == ({"new-session": "f2"}, ())


def test_the_notice_is_short_and_puts_typos_first(home):
    unknown = "".join(f"old_{number} = 1\n" for number in range(20))
    (home / ".yoker.toml").write_text(f'{unknown}loging.level = 1\nbackend.olama.model = "a"')
    unused, table = load_config().notices
    assert "use: loging (did you mean logging?), old_0, old_1 and 18 more" in unused
    assert "[backend.olama] (did you mean ollama?) has no base_url" in table


def test_what_differs_from_the_defaults_is_described_with_its_source(home, monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST")
    assert describe_config(load_config()) == "Every setting has its default."
    own = home / ".yoker.toml"
    own.write_text(
        '[backend.lab]\nbase_url = "https://me:word@lab.example.test"\n'
        'api_key = "sk-0123456789abcdef"\n[harness]\nname = "mine"\nlog_level = "INFO"'
    )
    assert load_config().notices == ()
    assert describe_config(load_config(overrides={"max_rounds": 3})).splitlines() == [
        "max_rounds\t3  (the command line)",
        f'backend.lab.base_url\t"https://***@lab.example.test"  ({own})',
        f'backend.lab.api_key\t"***cdef"  ({own})',
        f'logging.level\t"info"  ({own})',
    ]


def test_the_example_loads_and_names_every_setting():
    example = ROOT / "examples" / "yoker.toml"
    assert load_config(example).notices == ()
    assert [key for key, _ in declared() if key[-1] not in example.read_text()] == []


@pytest.mark.skipif(not ORIGINAL.exists(), reason="needs ORIGINALS_DIR")
def test_the_config_of_the_original_yoker_loads(home):
    (home / ".yoker.toml").write_bytes(ORIGINAL.read_bytes())
    config = load_config()
    assert config.backend.chosen_model == "ollama/qwen3.5:cloud"
    assert (config.logging.level, config.tools.write.max_size_kb) == ("info", 1000)
    assert "did you mean" not in config.notices[0]
    assert "tools.make" in config.provenance.unused[str(home / ".yoker.toml")]


def test_any_value_anywhere_loads_or_is_refused_in_words(project):
    rng = random.Random(3)
    keys = [key for key, _ in declared()]
    keys += [("backend", "lab", "base_url"), ("ui", "keys", "a"), ("chat", "backend")]
    values = ["x", "~x", "\0", "http://[", "$NOPE", -1, 1.5, True, [], ["\0"], [1], [[]], {"a": 1}]
    for _ in range(300):
        key = rng.choice(keys)
        text = tomli_w.dumps(nest({key[: rng.randint(1, len(key) + 2)]: rng.choice(values)}))
        (project / "yoker.toml").write_text(text)
        try:
            config = load_config(rng.choice([None, "yoker.toml"]), command="chat")
        except ConfigurationError as error:
            assert "yoker.toml" in str(error)
        else:
            assert "local" in load_catalog(config, Home()).connections


def test_an_agent_definition_as_people_save_it(project):
    (project / "a.md").write_bytes(
        b"\xef\xbb\xbf--- \r\nName: a\r\ndescription: b\r\ntools: List, yoker:read , Fly\r\n"
        b"---\r\n\r\nBe brief.\r\n"
    )
    definition = load_agent_definition("a.md")
    assert (definition.tools, definition.system_prompt) == (("list", "read", "fly"), "Be brief.")
    [warning] = validate_agent_definition(definition, load_config().tools)
    assert "fly" in warning


def test_a_broken_agent_definition_names_the_key(project):
    (project / "a.md").write_text("---\nname: a\ndescription: b\ntools: [read\n---\n")
    with pytest.raises(ConfigurationError, match="`tools` in a"):
        load_agent_definition("a.md")


@pytest.mark.parametrize(
    ("url", "shown"),
    [("http://me:4711@a.test", "http://***@a.test"), ("http://a.test?@b.test",) * 2],
)
def test_a_withheld_address_shows_its_host_and_no_password(project, url, shown):
    (project / "yoker.toml").write_text(f'backend.lab.base_url = "{url}"')
    assert load_config().withheld.settings == (f'backend.lab.base_url = "{shown}"',)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("max_rounds = 0", "max_rounds is wrong: write a number above 0."),
        ("max_rounds = 1.5", "max_rounds is wrong: write a whole number."),
        ('max_cost = "much"', "max_cost is wrong: write a number."),
        ("max_cost = inf", "max_cost is wrong: write a finite number."),
        ('ui.vim = "maybe"', "ui.vim is wrong: write true or false."),
        ('ui.mode = "quiet"', "ui.mode is wrong: write one of interactive, batch."),
        ('context.files = "a.md"', "context.files is wrong: write a list, such as"),
        ("context.files = [1]", "context.files.0 is wrong: write a text, in quotes."),
        ("backend.mine.api_key = 12345", "backend.mine.api_key is wrong: write a text, in quotes."),
        ("backend.ollama.parameters.top_p = 2", "top_p is wrong: write a number from 0 to 1."),
    ],
)
def test_a_wrong_value_is_named_with_what_to_write(line, why):
    Path("mine.toml").write_text(line)
    with pytest.raises(ConfigurationError) as raised:
        load_config("mine.toml")
    assert why in str(raised.value)


def test_a_value_that_a_program_sets_is_checked_too():
    config = load_config()
    config.permissions.mode = " Plan "
    config.backend.openai.api_key = "dummy-key"
    config.backend.ollama.parameters.seed = str(2**63 + 1)
    config.permissions.allow.append("bash(ls)")
    assert config.permissions.mode is Mode.PLAN
    assert config.backend.ollama.parameters.seed == 2**63 + 1
    assert "dummy-key" not in repr(config.backend.openai)
    assert load_config().permissions.allow == []
    with pytest.raises(ValueError, match="max_round is wrong: there is no such setting"):
        config.max_round = 3
