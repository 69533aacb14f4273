"""Logins that no test server asks for: dbt must read each secret from a profile that does not hold it."""

import json
import os
from urllib.parse import urlencode

import pytest

from tidegate.project import Project, Settings
from tidegate.warehouse import warehouse_of

pytestmark = [pytest.mark.engines, pytest.mark.xdist_group("duckdb")]
SECRET = "-----hunter2\n{{ 'and' }} more"
KEY = {"type": "service_account", "client_email": "me", "private_key": SECRET, "token_uri": "http://127.0.0.1"}
TRINO = {"catalog": "lake", "storage": "file:///loads"}


@pytest.mark.parametrize(
    ("uri", "secret_of"),
    [
        (f"trino://me:{urlencode({'': SECRET})[1:].replace('+', '%20')}@127.0.0.1/any?{urlencode(TRINO)}", "password"),
        (f"trino://me@127.0.0.1?{urlencode(TRINO | {'jwt__token': SECRET})}", "jwt_token"),
        (f"google-cloud-platform://?{urlencode({'project': 'ours', 'keyfile_dict': json.dumps(KEY)})}", "keyfile_json"),
    ],
    ids=["password", "token", "key"],
)
def test_dbt_reads_the_secret_of_an_airflow_connection(tmp_path, uri, secret_of):
    from dbt.config.profile import Profile
    from dbt.config.renderer import ProfileRenderer
    from dbt_common.context import set_invocation_context

    project = Project(tmp_path, Settings(warehouse="connection:any"), find_connection=lambda _: uri)
    with warehouse_of(project).lend_to_dbt() as output:
        assert "hunter2" not in str(output)
        set_invocation_context(dict(os.environ))
        rendered = ProfileRenderer({}).render_data(output | {"schema": "marts"})
    credentials = Profile._credentials_from_profile(rendered, "tidegate", "tidegate")
    found = getattr(credentials, secret_of)
    assert (found["private_key"] if isinstance(found, dict) else found) == SECRET
    assert "hunter2" not in str(dict(os.environ))
