# Teamlore on shared Postgres and Valkey, behind Caddy. docs/operations.md has the steps.
name: teamlore

x-teamlore: &teamlore
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  # Any other setting can go in .env too.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://teamlore:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/teamlore
    REDIS_URL: redis://valkey:6379/0
    TEAMLORE_SECRET_KEY: ${TEAMLORE_SECRET_KEY:?set it in deploy/.env}
    TEAMLORE_PUBLIC_URL: ${TEAMLORE_PUBLIC_URL:?set it in deploy/.env}
    # Only Caddy can reach the web containers from outside.
    TEAMLORE_TRUSTED_PROXIES: "*"
  volumes:
    - data:/data
    - cache:/home/teamlore/.cache
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  migrate:
    <<: *teamlore
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      valkey:
        condition: service_started

  web:
    <<: *teamlore
    command: [web, --host, 0.0.0.0, --web-processes, "2"]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *teamlore
    command: [worker]
    deploy:
      replicas: 2

  beat:
    <<: *teamlore
    command: [beat]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # The last two keep memory text out of the log.
    command: >-
      postgres -c max_connections=200 -c shared_buffers=1GB -c jit=off -c random_page_cost=1.1
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 1g
    environment:
      # The image's own locale can sort differently after an update, which spoils indexes.
      POSTGRES_INITDB_ARGS: --locale-provider=builtin --builtin-locale=C.UTF-8
      POSTGRES_USER: teamlore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=teamlore]
      interval: 3s
      retries: 40

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, ""]

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      TEAMLORE_PUBLIC_URL: ${TEAMLORE_PUBLIC_URL}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [web]

volumes:
  cache:
  certificates:
  data:
  postgres:
