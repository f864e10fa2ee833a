# Two replicas that share quotas through Valkey, on the ports that ../nginx.conf balances over.
#
#   TEAM_TOKEN=... docker compose -f examples/deploy/compose/compose.yaml up --build

name: pdc-gateway

x-gateway: &gateway
  build:
    context: ../../..
    dockerfile: examples/deploy/Dockerfile
  environment:
    REDIS_URL: redis://valkey:6379
    TEAM_TOKEN: ${TEAM_TOKEN:?run `pdc-gateway token team` to make one}
  volumes:
    # The folder, not the file: a mounted file stops following an editor that saves by renaming.
    - ./config:/etc/pdc-gateway:ro
    - ../../sites:/srv/sites:ro
    - cache:/var/cache/pdc-gateway
  depends_on: [valkey]
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8080:8080"]
  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:8081:8080"]
  valkey:
    image: valkey/valkey:8-alpine
    # Quotas are not worth keeping on disk.
    command: ["valkey-server", "--save", ""]
    restart: unless-stopped

volumes:
  cache:
