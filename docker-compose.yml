# Start with `--profile gpu` or `--profile cpu` for a vLLM server, or with neither and FAIRGATE_BACKBONE_URL.
# The CPU image needs an x86 processor with AVX-512: look for avx512f in /proc/cpuinfo.
x-outbound: &outbound
  # Each of these is passed on if it is set.
  HTTPS_PROXY:
  HTTP_PROXY:
  NO_PROXY:
  https_proxy:
  http_proxy:
  no_proxy:
  SSL_CERT_FILE:

x-certificates: &certificates ${SSL_CERT_FILE:-/dev/null}:${SSL_CERT_FILE:-/run/no-certificates}:ro

x-fairgate: &fairgate
  build: .
  environment:
    <<: *outbound
    # The password stays out of the URL, so that it may hold any character.
    FAIRGATE_DATABASE_URL: ${FAIRGATE_DATABASE_URL:-postgresql://fairgate@postgres/fairgate}
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    FAIRGATE_REDIS_URL: ${FAIRGATE_REDIS_URL:-redis://redis:6379/0}
    FAIRGATE_BACKBONE_URL: ${FAIRGATE_BACKBONE_URL:-http://backbone:8000/v1}
    FAIRGATE_ADMIN_KEY: ${FAIRGATE_ADMIN_KEY:?set it in .env}
    FAIRGATE_API_KEYS: ${FAIRGATE_API_KEYS:-}
    # Each of these is passed on if it is set.
    FAIRGATE_KEYS:
    FAIRGATE_AUDIT_KEY:
    FAIRGATE_BACKBONE_MODEL:
    FAIRGATE_BACKBONE_KEY:
    FAIRGATE_BACKBONES:
    FAIRGATE_TARGET:
    FAIRGATE_BACKBONE_DEADLINE_S:
    FAIRGATE_BACKBONE_RETRIES:
    FAIRGATE_EMBEDDER:
    FAIRGATE_EMBEDDER_DEADLINE_S:
    FAIRGATE_DATABASE_TIMEOUT_S:
    FAIRGATE_MAX_CONCURRENCY:
    FAIRGATE_WORKER_CONCURRENCY:
    FAIRGATE_REQUEST_ID_TTL_S:
    FAIRGATE_STREAM_LIMIT:
    FAIRGATE_RETENTION_DAYS:
    FAIRGATE_WEBHOOK_URL:
    FAIRGATE_WEBHOOK_SECRET:
    HF_TOKEN:
  volumes:
    - embedder:/home/fairgate/.cache
    - *certificates

x-long-running: &long-running
  restart: unless-stopped
  # A request may last twice FAIRGATE_BACKBONE_DEADLINE_S. A process that is idle stops at once.
  stop_grace_period: ${FAIRGATE_STOP_GRACE:-1240s}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-vllm: &vllm
  restart: unless-stopped
  command:
    - ${FAIRGATE_BACKBONE_MODEL:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
    # All that the default model has. Raise it for a model with more.
    - --max-model-len=${BACKBONE_CONTEXT:-8192}
    # Without these two, vLLM refuses a chat that offers tools. The parser must be the one for the model's family.
    - --enable-auto-tool-choice
    - --tool-call-parser=${BACKBONE_TOOL_PARSER:-hermes}
    - '--structured-outputs-config={"backend":"xgrammar","disable_any_whitespace":true}'
  environment:
    <<: *outbound
    HF_TOKEN: ${HF_TOKEN:-}
    VLLM_API_KEY: ${FAIRGATE_BACKBONE_KEY:-}
    VLLM_NO_USAGE_STATS: "1"
    VLLM_CPU_KVCACHE_SPACE: "4"
  volumes:
    - models:/root/.cache/huggingface
    - *certificates
  networks:
    default:
      aliases: [backbone]
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health')"]
    interval: 15s
    start_period: 15m

services:
  gateway:
    <<: [*fairgate, *long-running]
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "2"]
    ports:
      - "${FAIRGATE_LISTEN:-127.0.0.1:8000}:8000"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: [*fairgate, *long-running]
    command: [worker]
    healthcheck:
      test: [CMD, fairgate, doctor, --skip-backbone]
      interval: 60s

  migrate:
    <<: *fairgate
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  redis:
    image: redis:7.4.6-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: fairgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fairgate]
      interval: 5s

  vllm-gpu:
    <<: *vllm
    profiles: [gpu]
    image: vllm/vllm-openai:v0.16.0
    ipc: host
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  vllm-cpu:
    <<: *vllm
    profiles: [cpu]
    image: vllm/vllm-openai-cpu:v0.16.0-x86_64
    shm_size: 4gb
    # vLLM binds its threads and memory to NUMA nodes.
    cap_add: [SYS_NICE]

volumes:
  embedder:
  models:
  postgres:
  redis:
