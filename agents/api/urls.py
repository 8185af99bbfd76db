"""Routes under /api/v1."""

from django.urls import path

from agents.api import members, tokens

urlpatterns = [
    path("people", members.People.as_view()),
    path("people/<username>", members.OnePerson.as_view()),
    path("people/<username>/invite", members.Invite.as_view()),
    path("people/<username>/reset", members.ResetPassword.as_view()),
    path("agents", members.Agents.as_view()),
    path("agents/<slug>", members.OneAgent.as_view()),
    path("agents/<slug>/revert", members.Revert.as_view()),
    path("tokens", tokens.Tokens.as_view()),
    path("tokens/<id>", tokens.OneToken.as_view()),
    path("tokens/<id>/rotate", tokens.Rotate.as_view()),
]
