"""The names that other programs import. Taking one away needs a line in the changelog."""

import importlib
import subprocess
import sys

import pytest

from support import ROOT

PUBLIC = {
    "yoker": "Agent Config Mode ThinkingMode YokerError do load_config run_sync session",
    "yoker.agent": "Agent Approver Decision",
    "yoker.agents": "AgentDefinition load_agent_definition validate_agent_definition",
    "yoker.config": "Config Home Mode ThinkingMode current_folder load_config",
    "yoker.context": "BasicPersistenceContextManager ContextManager",
    "yoker.gasp": "GaspRecorder Verdict check",
    "yoker.plugins": "PluginManifest",
    "yoker.providers": (
        "Delta Finish MockProvider MockReply ModelInfo Provider Request TextDelta ThinkingDelta "
        "ToolSpec check_key make_provider"
    ),
    "yoker.tools": (
        "Action BUILTIN_TOOLS CallCard CommandScope Effect Repository Tool ToolContext "
        "ToolResult list_folder read search tool update write"
    ),
}
DEFINED = {
    "yoker.errors": (
        "AuthenticationError ConfigurationError ContextCorruptionError ContextOverflowError "
        "NetworkError NoModelError NoServerError NotDownloadedError PermissionViolationError "
        "ProviderError RateLimitError SessionLockedError SessionNotFoundError StorageError "
        "ToolError UnmergedWorkError ValidationError YokerError"
    ),
    "yoker.events": (
        "ActivityEvent ApprovalRequestEvent CommandEvent CompactionEvent ContentChunkEvent "
        "ContentEndEvent ContentStartEvent CostEvent ErrorEvent Event EventType JobInfo JobsEvent "
        "NoticeEvent ProgressEvent PromptsEvent QueueEvent ReplyResetEvent RequestEvent "
        "RetryEvent SessionEndEvent SessionStartEvent SettingsEvent SteerEvent SubagentEvent "
        "ThinkingChunkEvent ThinkingEndEvent ThinkingStartEvent ToolCallEvent ToolContentEvent "
        "ToolProgressEvent ToolResultEvent ToolStartEvent TurnEndEvent TurnStartEvent UndoneEvent "
        "UsageEvent"
    ),
    "yoker.messages": "Image Message ToolCall",
    "yoker.settings": "Mode SessionSettings ThinkingMode",
    "yoker.hub.commands": (
        "Background CloseSession Command Compact Configure CostReport Decide DescribeConfig "
        "DescribeContext DescribeCost DescribeModel DownloadSize DraftSummary Evaluate FetchModel "
        "FileDiff FileTexts Fork HandOverClashes IsMergeLast ListFiles ListJobs ListLoadedFiles "
        "ListModels ListRules ListTools LoadedFiles Merge NetChanges NewSession Preview "
        "PreviewMerge PreviewReversal Prompt ReadChanges ReadJob RemoveRule ResumeSession "
        "Reversal Reverse Rewind RunShell SaveKey SessionCommand SessionInfo Stop StopJob "
        "ToolInfo Trust WarmUp Withdraw"
    ),
    "yoker.hub.review": (
        "CommitDraft CommitFiles CountChanges DraftCommit FileCount GetReview MarkSeen NoteLooked "
        "ReadReviewedFile RevertChange Review ReviewFile SaveComment SendComments"
    ),
    "yoker.hub.saved": (
        "DeleteSession ExportSession LatestSession PinSession PreviewSession RefreshIndex "
        "RenameSession RestoreSession SavedCommand SearchSessions"
    ),
    "yoker.daemon.remote": "RemoteHub Watched",
    "yoker.tools.annotations": "Path Query ReadPath Text Url WritePath",
    "yoker.tools.context": "RoundEdits SeenFiles ToolContext",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_package_exports_these_names(name):
    package = importlib.import_module(name)
    assert sorted(package.__all__) == PUBLIC[name].split()
    for exported in package.__all__:
        assert getattr(package, exported) is not None


@pytest.mark.parametrize("name", DEFINED)
def test_a_module_defines_these_classes(name):
    members = vars(importlib.import_module(name)).items()
    classes = [n for n, kind in members if isinstance(kind, type) and kind.__module__ == name]
    assert sorted(classes) == DEFINED[name].split()


def test_mypy_rejects_a_misspelt_import(tmp_path):
    program = tmp_path / "program.py"
    packages = ("yoker", "yoker.config", "yoker.plugins")
    program.write_text("".join(f"from {name} import Agnet{n}\n" for n, name in enumerate(packages)))
    flags = ["--follow-imports=skip", "--ignore-missing-imports", "--cache-dir=/dev/null"]
    inits = [ROOT / "core" / name.replace(".", "/") / "__init__.py" for name in packages]
    command = [sys.executable, "-m", "mypy", "--config-file=", *flags, program, *inits]
    checked = subprocess.run(command, capture_output=True, text=True)
    for n, name in enumerate(packages):
        assert f'Module "{name}" has no attribute "Agnet{n}"' in checked.stdout


@pytest.mark.parametrize("name", ["yoker.hub.commands", "yoker.hub.saved", "yoker.hub.client"])
def test_the_commands_load_without_the_loop_or_the_tools(name):
    code = f"import sys, {name}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert name in loaded.split()
    assert not {"yoker.agent", "yoker.tools", "yoker.context", "pydantic"} & set(loaded.split())
