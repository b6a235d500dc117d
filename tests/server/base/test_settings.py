import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell.units import parse_duration, parse_size
from skillcell_server.base.logs import LARGEST_LOG_BYTES, trim_log
from skillcell_server.base.settings import Settings, read_settings, unknown_key_warnings
from tests.support.service import Service


def test_values_read_as_people_write_them():
    raw = {
        "timeout": "1m",
        "cell_memory_bytes": "1.5 GiB",
        "allow_private": "10.0.0.0/8, a.test,",
        "listen": "",
    }
    settings = read_settings(raw)
    assert (settings.timeout, settings.cell_memory_bytes) == (60, 1536 * 1024**2)
    assert (settings.allow_private, settings.listen) == (("10.0.0.0/8", "a.test"), None)
    assert (parse_duration("500ms"), parse_duration("90"), parse_size("20MB")) == (0.5, 90, 20_000_000)


@given(
    st.sampled_from(sorted(Settings.model_fields)),
    st.text(max_size=8) | st.sampled_from(["~nobody-here", "nan"]),
)
def test_any_value_is_read_or_refused_by_name(key, value):
    try:
        assert isinstance(read_settings({key: value}), Settings)
    except SkillcellError as error:
        assert error.reason is Reason.BAD_SETTING
        assert f"SKILLCELL_{key.upper()} " in error.message


def test_clients_reconnect_after_a_second_at_least_and_a_day_at_most():
    assert [read_settings({"reconnect_after": span}).reconnect_after for span in ("1s", "1d")] == [1, 86400]
    for span in ("999ms", "86401s"):
        with pytest.raises(SkillcellError, match="SKILLCELL_RECONNECT_AFTER"):
            read_settings({"reconnect_after": span})


def test_a_misspelt_setting_is_pointed_out():
    assert unknown_key_warnings({"alow_private": "x", "token": "t"}) == [
        "There is no setting 'alow_private'; did you mean 'allow_private'?"
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"listen": "0.0.0.0:0"}, "off loopback"),
        ({"listen": "127.0.0.1:0", "tls_cert": __file__, "tls_key": __file__}, "cannot be used"),
        ({"key_file": "/no/such/key"}, "/no/such/key"),
    ],
)
@pytest.mark.slow
def test_a_server_with_a_bad_setting_does_not_start(make_service, settings, cause):
    service = make_service(start=False, **settings)
    assert cause in service.try_start()["message"]
    assert service.process.wait(60) == 2


@pytest.mark.slow
def test_a_skills_folder_that_cannot_be_swept_does_not_stop_the_server(make_service, tmp_path):
    assert make_service(skills_dir=tmp_path / ("too long" * 40)).status().pid


def test_a_large_log_is_set_aside(tmp_path):
    log = tmp_path / "server.log"
    with log.open("ab", buffering=0) as stderr:
        for line in (b"x" * LARGEST_LOG_BYTES, b"y", b"next"):
            stderr.write(line)
            trim_log(log)
    assert (log.read_bytes(), (tmp_path / "server.log.1").read_bytes()[-2:]) == (b"next", b"xy")


@pytest.mark.slow
def test_a_home_has_one_server(service):
    second = Service(service.home)
    assert second.try_start()["reason"] == "IN_USE"
    assert second.process.wait(60) == 2
    assert service.status().pid == service.facts["pid"]
