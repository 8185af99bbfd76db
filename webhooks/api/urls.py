"""Routes under /api/v1."""

from django.urls import path

from webhooks.api import routes

urlpatterns = [
    path("webhooks", routes.Webhooks.as_view()),
    path("webhooks/<id>", routes.OneWebhook.as_view()),
    path("webhooks/<id>/rotate", routes.RotateWebhook.as_view()),
    path("webhooks/<id>/pause", routes.PauseWebhook.as_view()),
    path("webhooks/<id>/resume", routes.ResumeWebhook.as_view()),
    path("webhooks/<id>/ping", routes.PingWebhook.as_view()),
    path("webhooks/<id>/deliveries", routes.Deliveries.as_view()),
    path("webhooks/<id>/deliveries/<delivery>/redeliver", routes.Redeliver.as_view()),
    path("webhooks/<id>/deliveries/<delivery>/skip", routes.SkipDelivery.as_view()),
]
