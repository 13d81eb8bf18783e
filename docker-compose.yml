# echo "RELIEF_API_KEYS=me:$(openssl rand -hex 24)" | tee -a .env
# docker compose up --scale worker=2
# Other RELIEF_* settings go in that file too.
name: relief

x-role: &role
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file:
    - path: .env
      required: false
  environment: &shared
    RELIEF_REDIS_URL: redis://redis:6379/0
    RELIEF_DATA_DIR: /data
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

x-timing: &timing
  interval: 30s
  timeout: 15s
  start_period: 5m

services:
  api:
    <<: *role
    command: [api]
    environment:
      <<: *shared
      RELIEF_HOST: 0.0.0.0
      RELIEF_PORT: 8000
      RELIEF_API_KEYS: ${RELIEF_API_KEYS:?set it to tenant:key, with a long random key}
    ports:
      - ${RELIEF_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *role
    command: [worker]
    healthcheck:
      <<: *timing
      test: [CMD, relief, alive, short, long]

  beat:
    <<: *role
    command: [beat]
    healthcheck:
      <<: *timing
      test: [CMD, relief, alive, beat]

  redis:
    image: valkey/valkey:9-alpine
    restart: unless-stopped
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m

volumes:
  data:
  redis:
