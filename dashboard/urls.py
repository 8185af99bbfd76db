"""The pages."""

from allauth.account.views import logout
from django.urls import path

from dashboard import single_sign_on
from dashboard.views import entrance, home, memories, scopes, sources

# What answers without a session.
entrances = [
    path("link/<secret>", entrance.FollowLink.as_view()),
    path("accounts/login/", entrance.SignIn.as_view(), name="account_login"),
    path("accounts/logout/", logout, name="account_logout"),
    path("accounts/oidc/", single_sign_on.begin, name="single-sign-on"),
    path(
        "accounts/oidc/<provider_id>/login/callback/",
        single_sign_on.finish,
        name="openid_connect_callback",
    ),
]

pages = [
    path("", home.Home.as_view(), name="home"),
    path("scopes/<scope>", scopes.ScopeDocument.as_view(), name="scope"),
    path("memories/<id>", memories.MemoryPage.as_view(), name="memory"),
    path("memories/<id>/entry", memories.Entry.as_view(), name="entry"),
    path("conversations/<id>", sources.ConversationPage.as_view(), name="conversation"),
    path("documents/<id>", sources.DocumentPage.as_view(), name="document"),
]

urlpatterns = entrances + pages
