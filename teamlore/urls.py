from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from memory.api.routes import status

api = [
    path("", include("memory.api.urls")),
    path("", include("agents.api.urls")),
    path("", include("federation.api.urls")),
    path("", include("webhooks.api.urls")),
]

urlpatterns = [
    path("readyz", status.readyz),
    path("api/v1/openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/v1/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("api/v1/", include(api)),
    path("compat/mem0/", include("agents.mem0.urls")),
    path("", include("agents.oauth.urls")),
    path("", include("dashboard.urls")),
]

handler400 = "memory.api.problems.bad_request"
handler404 = "memory.api.problems.not_found"
handler500 = "memory.api.problems.server_error"
