"""The consent page, /oauth/authorize, is among the dashboard's pages."""

from django.urls import path

from agents.oauth import views

urlpatterns = [
    path(".well-known/oauth-protected-resource", views.resource_metadata),
    path(".well-known/oauth-protected-resource/mcp", views.resource_metadata),
    path(".well-known/oauth-authorization-server", views.server_metadata),
    path("oauth/register", views.register),
    path("oauth/token", views.token),
    path("oauth/revoke", views.revoke),
]
