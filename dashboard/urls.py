"""The pages."""

from allauth.account.views import logout
from django.urls import path

from dashboard import single_sign_on
from dashboard.views import (
    account,
    activity,
    agents,
    browsing,
    consent,
    documents,
    erasure,
    health,
    home,
    jobs,
    links,
    login,
    members,
    memories,
    people,
    review,
    scopes,
    search,
    sources,
    start,
    subjects,
    traces,
)

# These need no session.
public_pages = [
    path("link/<secret>", login.FollowLink.as_view()),
    path("accounts/login/", login.SignIn.as_view(), name="account_login"),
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
    path("start", start.Start.as_view(), name="start"),
    path("account", account.Account.as_view(), name="account"),
    path("search", search.Search.as_view(), name="search"),
    path("activity", activity.Activity.as_view(), name="activity"),
    path("review", review.Review.as_view(), name="review"),
    path("traces", traces.Traces.as_view(), name="traces"),
    path("traces/<id>", traces.OneTrace.as_view(), name="trace"),
    path("playground", traces.Playground.as_view(), name="playground"),
    path("projects", home.Projects.as_view(), name="projects"),
    path("scopes/<scope>", scopes.ScopeDocument.as_view(), name="scope"),
    path("scopes/<scope>/timeline", browsing.Timeline.as_view(), name="timeline"),
    path("scopes/<scope>/entities", browsing.Entities.as_view(), name="entities"),
    path("scopes/<scope>/entity", browsing.Entity.as_view(), name="entity"),
    path("scopes/<scope>/conversations", browsing.Conversations.as_view(), name="conversations"),
    path("scopes/<scope>/documents", documents.Documents.as_view(), name="documents"),
    path("scopes/<scope>/subjects", subjects.Subjects.as_view(), name="subjects"),
    path("scopes/<scope>/subject", subjects.OneSubject.as_view(), name="subject"),
    path("scopes/<scope>/health", health.Health.as_view(), name="health"),
    path("scopes/<scope>/cases", traces.Cases.as_view(), name="cases"),
    path("scopes/<scope>/members", members.Members.as_view(), name="members"),
    path("scopes/<scope>/settings", members.Settings.as_view(), name="settings"),
    path("memories/<id>", memories.MemoryPage.as_view(), name="memory"),
    path("memories/<id>/entry", memories.Entry.as_view(), name="entry"),
    path("memories/<id>/erase", erasure.EraseMemory.as_view(), name="erase-memory"),
    path("conversations/<id>", sources.ConversationPage.as_view(), name="conversation"),
    path("documents/<id>", documents.DocumentPage.as_view(), name="document"),
    path("people", people.People.as_view(), name="people"),
    path("people/<username>", people.Person.as_view(), name="person"),
    path("people/<username>/offboard", people.Offboard.as_view(), name="offboard"),
    path("teams", people.Teams.as_view(), name="teams"),
    path("teams/<slug>", people.OneTeam.as_view(), name="team"),
    path("access", members.Matrix.as_view(), name="access"),
    path("agents", agents.Agents.as_view(), name="agents"),
    path("agents/<slug>", agents.Agent.as_view(), name="agent"),
    path("agents/<slug>/revert", agents.Revert.as_view(), name="revert"),
    path("tokens", agents.Tokens.as_view(), name="tokens"),
    path("oauth/authorize", consent.Consent.as_view(), name="consent"),
    path("links", links.Links.as_view(), name="links"),
    path("links/<id>", links.OneLink.as_view(), name="link"),
    path("erasure", erasure.Erasure.as_view(), name="erasure"),
    path("audit", activity.Audit.as_view(), name="audit"),
    path("audit.csv", activity.AuditExport.as_view(), name="audit-export"),
    path("jobs", jobs.Jobs.as_view(), name="jobs"),
    path("jobs/<id>", jobs.OneJob.as_view(), name="job"),
]

urlpatterns = public_pages + pages
