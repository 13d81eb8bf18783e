import io

import polars as pl
import pytest

from tests.support.calls import MACHINES, answered, finish, refused, upload, weights


def table(client, job, **query):
    response = client.get(f"/v1/jobs/{job['id']}/table", params=query)
    assert response.status_code == 200, response.text
    read = pl.read_parquet if query.get("format") == "parquet" else pl.read_csv
    return read(io.BytesIO(response.content))


def selection(client, job, **query):
    return client.get(f"/v1/jobs/{job['id']}/selection", params=query)


def test_the_example_table_gives_its_three_causes(client, scored):
    result = weights(client, scored)
    assert set(result["selected"]) == {"vibration", "load", "speed"}
    assert result["excluded"][0]["name"] == "serial"
    assert weights(client, scored, top=2)["features"] == result["features"][:2]


def test_weights_come_as_csv(client, scored):
    response = client.get(f"/v1/jobs/{scored['id']}/weights", params={"format": "csv"})
    assert response.headers["content-type"].startswith("text/csv")
    features = weights(client, scored)["features"]
    expected = [one | {"effect": one["effect"] and one["effect"]["sentence"]} for one in features]
    assert pl.read_csv(response.content).to_dicts() == expected


def test_another_rule_selects_without_scoring_again(client, scored):
    result = weights(client, scored)
    names = [feature["name"] for feature in result["features"]]
    assert answered(selection(client, scored))["selected"] == result["selected"]
    assert answered(selection(client, scored, rule="top_k", value=5))["selected"] == names[:5]
    unrelated = selection(client, scored, rule="top_k", value=5, max_correlation=0.9)
    assert answered(unrelated)["selected"] == names[:5]
    assert "needs `value`" in refused(selection(client, scored, rule="top_k"), 422)
    assert "`validation`" in refused(selection(client, scored, rule="cross_validated"), 422)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_table_is_reduced_to_the_selection(client, scored, format):
    reduced = table(client, scored, format=format)
    assert set(reduced.columns) == {"vibration", "load", "speed", "fault"}
    assert reduced.rows() == pl.read_csv(MACHINES).select(reduced.columns).rows()


def test_the_table_can_be_weighted(client, scored):
    best = weights(client, scored)["features"][0]["name"]
    weighted = table(client, scored, weighted=True)
    assert weighted.columns == pl.read_csv(MACHINES).drop("serial").columns
    assert weighted[best].to_numpy() == pytest.approx(1.5 * pl.read_csv(MACHINES)[best].to_numpy())


def test_a_result_outlives_its_dataset_and_reduces_another(client):
    dataset = upload(client, MACHINES)
    job = finish(client, dataset_id=dataset["id"], target="fault")
    assert client.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert "deleted" in refused(client.get(f"/v1/jobs/{job['id']}/table"), 409)

    unlabelled = pl.read_csv(MACHINES).head(7).drop("fault").write_csv().encode()
    other = upload(client, unlabelled)["id"]
    assert table(client, job, dataset_id=other, rule="top_k", value=2).shape == (7, 2)


def test_a_wide_result_is_served_from_storage(client, service):
    frame = pl.DataFrame(
        {f"g{n}": [(row * n) % 97 / 7 for row in range(20)] for n in range(1, 4001)}
    )
    dataset = upload(client, frame.with_columns(y=pl.Series(["a", "b"] * 10)).write_csv().encode())
    job = finish(client, dataset_id=dataset["id"], target="y", significance=False)
    assert list((service.data_dir / "files" / job["id"]).glob("result-*"))
    assert weights(client, job, top=3)["features"] == weights(client, job)["features"][:3]
    assert answered(client.get(f"/v1/datasets/{dataset['id']}")) == dataset
