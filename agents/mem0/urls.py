"""Routes under /compat/mem0. The client follows no redirect, and may double the first slash."""

from django.urls import re_path

from agents.mem0 import views

urlpatterns = [
    re_path(rf"^(?:/)?{route}/?$", view.as_view())
    for route, view in (
        ("v1/ping", views.Ping),
        ("v3/memories/add", views.Add),
        ("v3/memories/search", views.Search),
        ("v3/memories", views.GetAll),
        ("v1/memories", views.DeleteAll),
        ("v1/memories/(?P<id>[^/]+)", views.One),
        ("v1/memories/(?P<id>[^/]+)/history", views.History),
        ("v1/entities", views.Entities),
        ("v2/entities/(?P<type>[^/]+)/(?P<name>.*?.)", views.OneEntity),
    )
]
