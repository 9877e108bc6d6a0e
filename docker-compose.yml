# Needs POSTGRES_PASSWORD and TELLWHY_API_KEY in .env; see docs/deployment.md.
name: tellwhy

x-password: &password ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}

x-database: &database
  TELLWHY_DATABASE_URL: postgresql://tellwhy@postgres/tellwhy
  PGPASSWORD: *password

x-tellwhy: &tellwhy
  build: .
  init: true
  restart: unless-stopped
  # Requests in flight get 30 s to finish.
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: tellwhy
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while a new database is being set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tellwhy]
      interval: 2s
      retries: 60

  api:
    <<: *tellwhy
    command: [serve, --host, 0.0.0.0, --trainers, "0"]
    environment:
      <<: *database
      TELLWHY_API_KEY: ${TELLWHY_API_KEY:?put a random TELLWHY_API_KEY in .env}
    ports:
      - ${TELLWHY_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *tellwhy
    command: [worker]
    environment: *database
    healthcheck:
      disable: true

volumes:
  postgres:
