import uuid

import pytest
from django.utils import timezone

from memory.models import Memory
from permissions import people, projects
from permissions.actor import Actor


@pytest.fixture
def admin(db):
    slug = f"org-{uuid.uuid4().hex[:8]}"
    return Actor.of(people.create_organisation(slug=slug, username="ada", email="ada@acme.example"))


@pytest.fixture
def scope(admin):
    return projects.create(actor=admin, slug="billing")


@pytest.fixture
def note(scope):
    """Stores a row and nothing else, so that no background work calls the model."""

    def store(text, **fields):
        defaults = {"scope": scope, "importance": 0.5, "confidence": 1, "authority": "confirmed"}
        return Memory.objects.create(text=text, occurred_at=timezone.now(), **defaults | fields)

    return store
