"""Routes under /api/v1."""

from django.urls import path

from federation.api import links, promotions

urlpatterns = [
    path("links", links.Links.as_view()),
    path("links/preview", links.PreviewOffer.as_view()),
    path("links/<id>", links.OneLink.as_view()),
    path("links/<id>/accept", links.AcceptLink.as_view()),
    path("links/<id>/preview", links.PreviewLink.as_view()),
    path("promotions", promotions.Promotions.as_view()),
    path("promotions/suggestions", promotions.Suggestions.as_view()),
    path("promotions/suggestions/<id>", promotions.OneSuggestion.as_view()),
    path("promotions/<id>", promotions.OnePromotion.as_view()),
    path("promotions/<id>/release", promotions.ReleasePromotion.as_view()),
    path("promotions/<id>/accept", promotions.AcceptPromotion.as_view()),
]
