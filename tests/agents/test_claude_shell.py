import pytest

from craft.agents.claude.shell import only_reads
from craft.agents.environment import protected_folders


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAFT_DATA_DIR", str(tmp_path / "data"))
    protected_folders.cache_clear()
    yield
    protected_folders.cache_clear()


@pytest.mark.parametrize(
    "script",
    [
        "ls",
        "ls -la src/*.py 2>/dev/null || echo 'none; > here'",
        'grep -rn "def \\(a\\|b\\)" --include=*.py . | head -20',
        "find . -name '*.py' -not -path './.venv/*' | wc -l",
        "git log --oneline -5 && git status",
        "cat 说明.md",
    ],
)
def test_looking_around_only_reads(script, tmp_path):
    assert only_reads(script, tmp_path / "project")


@pytest.mark.parametrize(
    "script",
    [
        "",
        "touch a",
        "ls; rm a",
        "ls\nrm a",
        "ls & rm a",
        "echo a > b",
        "echo a 2>/dev/nullified",
        "echo $(rm a)",
        'echo "`rm a`"',
        'echo "a\\"; rm a; echo \\"b"" ; rm a',
        "cat <(rm a)",
        "cat 'unclosed",
        "A=b ls",
        "./ls",
        "find . -delete",
        "find . '-exec' rm a ';'",
        "find . -dele*",
        "rg --pre=./run a",
        "git diff --output=a",
        "git -c core.pager=./run log",
        "git push",
        "cat ../data/secret",
        "cat ../d*/secret",
        "cat */../../data/secret",
        "cat ~nobody-at-all/a",
        "grep -r secret ..",
        "cat /proc/*/environ",
        "grep --file=../data/secret a",
    ],
)
def test_anything_else_does_not(script, tmp_path):
    assert not only_reads(script, tmp_path / "project")


@pytest.fixture
def project(tmp_path):
    """Holds links into the data folder, and a file that is named like an option."""
    project = tmp_path / "project"
    for folder in (tmp_path / "data", project / "src"):
        folder.mkdir(parents=True)
    for file in (tmp_path / "data" / "k", project / "-delete", project / "src" / "a.py"):
        file.touch()
    (project / "link").symlink_to(tmp_path / "data")
    (project / "key").symlink_to(tmp_path / "data" / "k")
    return project


@pytest.mark.parametrize(
    "script",
    [
        "cat l*/k",
        "cat ke?",
        "grep -R x .",
        "grep -nR x .",
        "grep --dereference-recursive x .",
        "grep -r x .*",
        "rg -L x",
        "rg --follow x",
        "diff -N . src",
        "grep -f{data}/k a",
        "grep -nfkey a",
        "find *",
    ],
)
def test_links_wildcards_and_attached_values_are_seen_through(script, project):
    assert not only_reads(script.format(data=project.parent / "data"), project)


@pytest.mark.parametrize(
    "script", ["wc -l src/*.py", "grep -rn x .", "find . -path '*/src/*'", "cut -d/ -f1 a", "diff -u a b"]
)
def test_what_keeps_clear_of_the_links_only_reads(script, project):
    assert only_reads(script, project)


def test_above_the_data_folder_only_names_may_be_listed(tmp_path):
    assert only_reads("ls", tmp_path)
    assert not only_reads("rg secret", tmp_path)
