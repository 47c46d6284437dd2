import pytest

from singable_client import Song

pytestmark = pytest.mark.slow


def test_gateways_on_one_database_agree_as_soon_as_a_write_returns(
    serve, postgres_url, songs, examples, tmp_path
):
    one = serve(postgres_url, cache=tmp_path / "one").client()
    other = serve(postgres_url, cache=tmp_path / "other", index_budget_gb=0).client()
    query = (examples / "paper-boats.ko.txt").read_text("utf-8")

    def answers(**options):
        found = [client.identify(query, **options) for client in (one, other)]
        assert found[0].matches == found[1].matches
        return {(answer.verdict, answer.revision) for answer in found}

    added = one.upsert(Song("night-train", songs["night-train"]))
    assert answers() == {("no_match", added.revision)}
    added = other.upsert(Song("paper-boats", songs["paper-boats"]))
    assert answers(revision=added.revision) == {("match", added.revision)}
    one.delete("paper-boats")
    assert answers() == {("no_match", added.revision + 1)}
