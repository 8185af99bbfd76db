"""Routes under /api/v1."""

from django.urls import path

from memory.api.routes import (
    conversations,
    documents,
    entities,
    events,
    grants,
    history,
    memories,
    projects,
    status,
    teams,
)

urlpatterns = [
    path("me", status.Me.as_view()),
    path("status", status.ServerStatus.as_view()),
    path("projects", projects.Projects.as_view()),
    path("projects/<slug>", projects.OneProject.as_view()),
    path("scopes/<scope>", projects.OneScope.as_view()),
    path("teams", teams.Teams.as_view()),
    path("teams/<slug>", teams.OneTeam.as_view()),
    path("grants", grants.Grants.as_view()),
    path("grants/<id>", grants.OneGrant.as_view()),
    path("memories", memories.Memories.as_view()),
    path("memories/archive", memories.ArchiveMatching.as_view()),
    path("memories/<id>", memories.OneMemory.as_view()),
    path("memories/<id>/restore", memories.Restore.as_view()),
    path("memories/<id>/approve", memories.Approve.as_view()),
    path("memories/<id>/decline", memories.Decline.as_view()),
    path("memories/<id>/resolve", memories.Resolve.as_view()),
    path("memories/<id>/settle", memories.Settle.as_view()),
    path("memories/<id>/erase", memories.Erase.as_view()),
    path("memories/<id>/feedback", memories.GiveFeedback.as_view()),
    path("memories/<id>/history", history.History.as_view()),
    path("memories/<id>/access", history.Readers.as_view()),
    path("erasures", memories.Erasures.as_view()),
    path("entities", entities.Entities.as_view()),
    path("entities/<path:name>", entities.OneEntity.as_view()),
    path("conversations", conversations.Conversations.as_view()),
    path("conversations/<path:key>/messages", conversations.Messages.as_view()),
    # A key may hold slashes, so this one comes after the others.
    path("conversations/<path:key>", conversations.OneConversation.as_view()),
    path("documents", documents.Documents.as_view()),
    path("documents/<id>", documents.OneDocument.as_view()),
    path("events", events.Events.as_view()),
]
