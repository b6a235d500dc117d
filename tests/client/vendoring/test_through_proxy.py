"""The real uv, through the proxy, from an index that has the company's certificate."""

import pytest

from skillcell.company_network import download_environment
from skillcell.errors import SkillcellError
from skillcell.vendoring.wheels import unpack_wheels
from tests.client.vendoring.test_vendor import FOREIGN, wheel
from tests.support.company import PASSWORD
from tests.support.site import Response


def test_wheels_arrive_or_the_setting_at_fault_is_named(company, tmp_path):
    index, url, authority = company.secure, company.proxy.url, company.authority.path
    file, content = wheel("core", {"core.py": "N = 7"})
    index.pages |= {"/simple/core/": f'<a href="/{file}">{file}</a>', f"/{file}": Response(content)}
    own = {"HOME": str(tmp_path), "UV_DEFAULT_INDEX": index.url("/simple"), "UV_HTTP_RETRIES": "0"}

    def unpack(name, proxy, extra_ca):
        (tmp_path / name).mkdir()
        return unpack_wheels(["core"], FOREIGN, tmp_path / name, download_environment(proxy, extra_ca, own))

    wrong = url.replace(PASSWORD, f"{PASSWORD}x")
    for setting, proxy, extra_ca in [("EXTRA_CA", url, None), ("UPSTREAM_PROXY", wrong, authority)]:
        with pytest.raises(SkillcellError) as caught:
            unpack(setting, proxy, extra_ca)
        assert setting in caught.value.hint
        assert PASSWORD not in caught.value.message
    assert (unpack("right", url, authority) / "core.py").read_text() == "N = 7"
