"""The areas that most teams' work has, each with the words that put a memory in it."""

AREAS = {
    "Testing": "test tests testing tested coverage mock mocks mocking fixture fixtures flaky e2e "
    "assertion assertions regression pytest jest vitest playwright",
    "Deploys and releases": "deploy deploys deployed deploying deployment deployments release "
    "releases rollback rollbacks rollout staging hotfix canary",
    "Security and privacy": "security secret secrets password passwords credential credentials "
    "encrypted encryption authentication auth sso mfa vulnerability gdpr privacy consent pii",
    "Data and storage": "database databases schema migration migrations sql postgres postgresql "
    "mysql mongodb sqlite redis backup backups retention replica",
    "Git and reviews": "commit commits branch branches merge merges merged rebase pr prs git "
    "reviewer reviewers changelog",
    "Code style": "naming lint linter linting formatter formatting indentation comments docstring "
    "docstrings imports camelcase snake_case pascalcase eslint prettier abbreviations",
    "Builds and dependencies": "dependency dependencies lockfile npm pnpm yarn pip uv gradle ci "
    "dockerfile docker monorepo",
    "APIs": "api apis endpoint endpoints webhook webhooks graphql grpc openapi pagination",
    "User interface": "ui ux css frontend button buttons accessibility font fonts icon icons "
    "layout theme",
    "Incidents and monitoring": "incident incidents outage outages alert alerts alerting "
    "monitoring metrics logs logging on-call postmortem paged",
    "Performance": "performance latency cache caching cached slow throughput timeout timeouts p95",
    "Documentation": "documentation docs readme runbook runbooks adr adrs",
    "Payments and billing": "payment payments invoice invoices invoicing billing refund refunds "
    "pricing vat subscription subscriptions",
    "Meetings and working hours": "meeting meetings standup standups stand-up retro sprint sprints "
    "holiday holidays vacation overtime",
}
AREA_OF = {word: area for area, words in AREAS.items() for word in words.split()}
