# Put CXR_SECRET_KEY, POSTGRES_PASSWORD and REDIS_PASSWORD in docker/.env first.
# docs/deployment.md has the commands.
name: cxrlab

x-cxrlab: &cxrlab
  build: &build
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    CXR_SECRET_KEY: ${CXR_SECRET_KEY:?set it in docker/.env}
    DATABASE_URL: postgres://cxr:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres/cxr
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis/0
    CXR_STORAGE_URL: ${CXR_STORAGE_URL:-}
    CXR_PUBLIC_URL: ${CXR_PUBLIC_URL:-}
    CXR_TRUSTED_PROXY: ${CXR_TRUSTED_PROXY:-}
    CXR_METRICS_TOKEN: ${CXR_METRICS_TOKEN:-}
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *cxrlab
  healthcheck:
    test: [CMD, cxr, admin, check_worker]
    interval: 60s
    start_period: 60s

services:
  web:
    <<: *cxrlab
    command: [serve, --host, 0.0.0.0, --no-worker, --no-demo]
    ports:
      - 127.0.0.1:${CXR_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *worker
    command: [worker, --queue, default, --queue, cpu]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *build
      args: { TORCH: cu130 }
    command: [worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu, utility] }

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: cxr
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cxr]
      interval: 5s

  # No volume: the database owns the jobs, and workers send again whatever the broker loses.
  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  data:
  database:
