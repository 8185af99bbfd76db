"""Django settings. They come from the environment alone; docs/settings.md lists them."""

import secrets
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import environ

from lorecore import limits
from teamlore import addresses
from teamlore.observability import logs
from teamlore.variables import number

env = environ.Env()
BASE_DIR = Path(__file__).resolve().parent.parent

# `serve` keeps a generated key in the data folder. Without one, sessions end with the process.
SECRET_KEY = env.str("TEAMLORE_SECRET_KEY", default="") or secrets.token_urlsafe(50)
DEBUG = False

# Addresses

TEAMLORE_LISTEN_URL = env.str("TEAMLORE_LISTEN_URL", default="") or "http://127.0.0.1:8000"
TEAMLORE_PUBLIC_URL = addresses.origin(
    env.str("TEAMLORE_PUBLIC_URL", default="") or TEAMLORE_LISTEN_URL
)
ALLOWED_HOSTS = addresses.allowed_hosts(TEAMLORE_PUBLIC_URL, TEAMLORE_LISTEN_URL)
CSRF_TRUSTED_ORIGINS = addresses.allowed_origins(TEAMLORE_PUBLIC_URL, TEAMLORE_LISTEN_URL)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = urlsplit(TEAMLORE_PUBLIC_URL).scheme == "https"
SECURE_HSTS_SECONDS = number(int, "TEAMLORE_HSTS_SECONDS", 30 * 24 * 3600)
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
TEAMLORE_TRUSTED_PROXIES = env.list("TEAMLORE_TRUSTED_PROXIES", default=["127.0.0.1", "::1"])
TEAMLORE_ALLOWED_NETWORKS = addresses.networks(env.list("TEAMLORE_ALLOWED_NETWORKS", default=[]))
# W008: the proxy redirects plain HTTP; local clients and health checks speak it to this server.
# W021: only a domain's owner can put it on the browsers' preload list.
SILENCED_SYSTEM_CHECKS = ["security.W008", "security.W021"]

# Logs and metrics

LOGGING = logs.configuration(env.str("TEAMLORE_LOG_LEVEL", default="info"))
TEAMLORE_METRICS_TOKEN = env.str("TEAMLORE_METRICS_TOKEN", default="")

# The application

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "rest_framework",
    "permissions",
    "memory",
    "agents",
    "federation",
    "webhooks",
    "dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "memory.api.middleware.accept_trailing_slash",
    "memory.api.middleware.limit_forms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "memory.api.middleware.policy_for_pages",
    "teamlore.long_requests.giving_up.GiveUpThread",
]
ROOT_URLCONF = "teamlore.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["dashboard.templatetags.dashboard", "dashboard.templatetags.memories"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "templates" / "static"]
# Files are served from where they were installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Rights

AUTH_USER_MODEL = "permissions.Principal"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ANONYMOUS_USER_NAME = None
# Guardian's backend says yes to superusers and caches its answers, so the gate reads its tables.
SILENCED_SYSTEM_CHECKS += ["guardian.W001"]

# The dashboard

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
CSRF_FAILURE_VIEW = "dashboard.views.login.form_expired"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "frame-src": ["'none'"],
        "object-src": ["'none'"],
    },
}
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.FORM_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS
AUTHENTICATION_BACKENDS = ["dashboard.sign_in.Backend"]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "dashboard.sign_in.Adapter"
ACCOUNT_FORMS = {"login": "dashboard.sign_in.SignInForm"}
ACCOUNT_USER_MODEL_USERNAME_FIELD = "login"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
# Failed attempts are counted in Postgres, so the count holds across processes and without Valkey.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "dashboard_cache",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    },
}

TEAMLORE_OIDC_ISSUER = env.str("TEAMLORE_OIDC_ISSUER", default="")
TEAMLORE_OIDC_NAME = env.str("TEAMLORE_OIDC_NAME", default="") or "single sign-on"
SOCIALACCOUNT_ADAPTER = "dashboard.single_sign_on.Adapter"
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "APP": {
            "provider_id": "sso",
            "name": TEAMLORE_OIDC_NAME,
            "client_id": env.str("TEAMLORE_OIDC_CLIENT_ID", default=""),
            "secret": env.str("TEAMLORE_OIDC_CLIENT_SECRET", default=""),
            "settings": {
                "server_url": TEAMLORE_OIDC_ISSUER.rstrip("/"),
                "oauth_pkce_enabled": True,
                "verified_email": env.bool("TEAMLORE_OIDC_TRUST_EMAIL", default=False),
            },
        },
    },
}

# Every `teamlore` command sets it.
TEAMLORE_DATA_DIR = env.str("TEAMLORE_DATA_DIR", default="") or tempfile.gettempdir()

# Postgres

TEAMLORE_WEB_THREADS = number(int, "TEAMLORE_WEB_THREADS", 12)
DATABASES = {"default": env.db("DATABASE_URL", default="postgres:///teamlore")}
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
# Django forbids prepared statements. This allows them, but only where the code asks for one.
DATABASES["default"].setdefault("OPTIONS", {})["prepare_threshold"] = sys.maxsize
DATABASES["default"]["OPTIONS"]["pool"] = {
    "min_size": 1,
    # Sockets and look-ups have threads of their own.
    "max_size": TEAMLORE_WEB_THREADS + 8,
    "max_idle": 60,
    "timeout": 10,
    # Its retries would otherwise drift minutes apart. After this the next request tries again.
    "reconnect_timeout": 4,
}

# Valkey only wakes things up and counts requests. Losing it delays work and loses none.

REDIS_URL = env.str("REDIS_URL", default="redis://127.0.0.1:6379/0")
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL], "prefix": "teamlore"},
    },
}
CELERY_BROKER_URL = addresses.broker_url(REDIS_URL)
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "memory.sweep", "schedule": 10.0, "options": {"expires": 10}},
    "tidy": {"task": "memory.tidy", "schedule": 3600.0, "options": {"expires": 3600}},
    "jobs": {"task": "memory.schedule_jobs", "schedule": 300.0, "options": {"expires": 300}},
    "oauth": {"task": "agents.prune_oauth", "schedule": 3600.0, "options": {"expires": 3600}},
    "links": {"task": "federation.announce_expired", "schedule": 5.0, "options": {"expires": 5}},
    "webhooks": {"task": "webhooks.wake_due", "schedule": 2.0, "options": {"expires": 2}},
}
# Each job's work, how often the schedule runs it, and on which kinds of scope (by default, all).
UPKEEP_JOBS: dict[str, dict] = {
    "decay": {"work": "memory.upkeep.decay.work", "every": timedelta(days=1)},
    "summarize": {"work": "memory.upkeep.summarize.work", "every": timedelta(hours=6)},
    "extract": {"work": "memory.upkeep.extract.work"},
    "federate": {
        "work": "federation.job.work",
        "every": timedelta(hours=1),
        "scopes": ["project", "org"],
    },
    "reindex": {"work": "memory.upkeep.reindex.work"},
}
# The reports that a webhook can subscribe to. Each function takes `actor`, `scope`, `since` and
# `until`, and returns a `lorecore.reports.Report`, or None to send nothing.
WEEKLY_REPORTS = {"digest.weekly": "memory.api.briefing_presenters.weekly_digest"}

# The language model. With no URL, none is ever called.

TEAMLORE_LLM_MODEL = env.str("TEAMLORE_LLM_MODEL", default="")
TEAMLORE_LLM_URL = addresses.model_endpoint(
    env.str("TEAMLORE_LLM_URL", default=""), TEAMLORE_LLM_MODEL
)
TEAMLORE_LLM_KEY = env.str("TEAMLORE_LLM_KEY", default="")
TEAMLORE_LLM_DAILY_CALLS = number(int, "TEAMLORE_LLM_DAILY_CALLS", 2_000)
TEAMLORE_LLM_TIMEOUT = number(float, "TEAMLORE_LLM_TIMEOUT", 60)
TEAMLORE_LLM_MAX_CHARACTERS = max(number(int, "TEAMLORE_LLM_MAX_CHARACTERS", 12_000), 1_000)
TEAMLORE_LLM_MAX_TOKENS = number(int, "TEAMLORE_LLM_MAX_TOKENS", 4_096)

# Local models. Empty means the default, which memory/inference knows.

TEAMLORE_EMBEDDER = env.str("TEAMLORE_EMBEDDER", default="")
TEAMLORE_EMBEDDER_URL = env.str("TEAMLORE_EMBEDDER_URL", default="")
TEAMLORE_EMBEDDER_KEY = env.str("TEAMLORE_EMBEDDER_KEY", default="")
TEAMLORE_RERANKER = env.str("TEAMLORE_RERANKER", default="")
TEAMLORE_QA_MODEL = env.str("TEAMLORE_QA_MODEL", default="")
TEAMLORE_TAGGER_MODEL = env.str("TEAMLORE_TAGGER_MODEL", default="")
TEAMLORE_MODEL_CACHE = env.str("TEAMLORE_MODEL_CACHE", default="")
TEAMLORE_MODEL_THREADS = number(int, "TEAMLORE_MODEL_THREADS", 0)

# The API

TEAMLORE_WEB_PROCESSES = number(int, "TEAMLORE_WEB_PROCESSES", 0)
TEAMLORE_QUEUE_SECONDS = number(float, "TEAMLORE_QUEUE_SECONDS", 2)
# A write may wait this long twice, which by default is within the SDKs' timeout of a minute.
TEAMLORE_WAIT_SECONDS = min(max(number(int, "TEAMLORE_WAIT_SECONDS", 25), 1), 86_400)
TEAMLORE_READS_PER_MINUTE = number(int, "TEAMLORE_READS_PER_MINUTE", 30_000)
TEAMLORE_WRITES_PER_MINUTE = number(int, "TEAMLORE_WRITES_PER_MINUTE", 6_000)
TEAMLORE_TRACE_DAYS = min(number(float, "TEAMLORE_TRACE_DAYS", 14), 36_500)
TEAMLORE_NOTICE_DAYS = min(number(float, "TEAMLORE_NOTICE_DAYS", 7), 36_500)
TEAMLORE_EVENT_DAYS = min(number(float, "TEAMLORE_EVENT_DAYS", 400), 36_500)
TEAMLORE_CHECKPOINT_DAYS = min(number(float, "TEAMLORE_CHECKPOINT_DAYS", 30), 36_500)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["agents.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["agents.throttles.TokenThrottle"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "memory.api.parsing.AlwaysJSON",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "memory.api.schema.RouteSchema",
    "EXCEPTION_HANDLER": "memory.api.problems.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Teamlore",
    "DESCRIPTION": "A shared, permissioned memory for a team's AI agents.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_PATCH": False,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "POSTPROCESSING_HOOKS": ["memory.api.schema.add_reply_shapes"],
}
