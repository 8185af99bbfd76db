from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema


def test_the_openapi_document_is_valid_and_needs_no_token(client, db):
    GENERATOR_STATS.reset()
    document = client.get("/api/v1/openapi.json", HTTP_HOST="localhost").json()
    validate_schema(document)
    assert not GENERATOR_STATS
    schemas = document["components"]["schemas"]
    assert "text" in schemas["MemoryShape"]["required"]

    # Generated clients would get an unknown type, or a body that never comes.
    assert [
        f"{name}.{field}"
        for name, shape in schemas.items()
        for field, schema in shape.get("properties", {}).items()
        if "Shape" in name and not schema.get("items", schema).keys() - {"title"}
    ] == []
    operations = [one for path in document["paths"].values() for one in path.values()]
    assert not any("content" in one["responses"].get("204", {}) for one in operations)


def test_the_browsable_docs_load_nothing_from_outside(client, db):
    page = client.get("/api/v1/docs", HTTP_HOST="localhost")
    assert page.status_code == 200
    assert b"swagger-ui-bundle.js" in page.content
    assert b"https://" not in page.content
