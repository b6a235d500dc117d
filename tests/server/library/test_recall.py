from skillcell.skills.folder import FolderLimits
from skillcell.v1.common_pb2 import TIER_GLOBAL
from skillcell_server.library.recall import RecallingSurvey


def make(folder):
    (folder / "data").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nhost: a.test\n---\n")
    (folder / "script.py").write_text("")
    return folder, TIER_GLOBAL


def test_a_survey_is_recalled_only_while_it_still_holds(tmp_path):
    folders = [make(tmp_path / "one"), make(tmp_path / "two")]
    survey = RecallingSurvey(FolderLimits(), settled_ns=0)
    assert survey.recalled(folders) == []
    one, two = survey.of(folders)
    assert survey.recalled(folders) == [one, two]
    assert survey.recalled(folders[:1]) == []

    (link := tmp_path / "two/data/link").symlink_to(tmp_path)
    assert survey.are_sound([one])
    assert not survey.are_sound([one, two])
    assert survey.of(folders) == survey.recalled(folders)
    link.unlink()
    assert survey.recalled(folders) == []

    survey.of(folders)
    (tmp_path / "new.md").write_text("---\nhost: b.test\n---\n")
    (tmp_path / "new.md").replace(tmp_path / "one/SKILL.md")
    assert survey.recalled(folders) == []


def test_a_folder_that_has_just_changed_is_not_recalled(tmp_path):
    folders = [make(tmp_path / "one")]
    survey = RecallingSurvey(FolderLimits(), settled_ns=10**15)
    assert survey.of(folders)
    assert survey.recalled(folders) == []
