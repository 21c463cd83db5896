# Two gateways, a proxy and the database on one machine, to try a fleet. In this folder:
#
#   docker compose build gateway-1
#   docker compose run --rm gateway-1 fleet init
#   docker compose up --detach
#   docker compose exec gateway-1 cedarchest user add ada
#   docker compose exec gateway-1 cedarchest agent token assistant
#
# The dashboard is then at http://localhost:7878, and MCP at /mcp. These gateways have workspaces, but neither a Docker
# engine nor the right to make a sandbox; for browsers and shells, run each on a machine of its own.
x-gateway: &gateway
  build:
    context: ../..
    dockerfile: docs/fleet/Dockerfile
  image: cedarchest
  restart: unless-stopped
  command: [up, --runtime, none, --listen, "0.0.0.0:7878"]
  environment:
    # Through a Unix socket that only these containers have. Across a network it takes a password and TLS.
    CEDARCHEST_DATABASE_URL: postgres://cedarchest@/cedarchest?host=/var/run/postgresql
  depends_on:
    database: { condition: service_healthy }

services:
  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment: { POSTGRES_USER: cedarchest, POSTGRES_HOST_AUTH_METHOD: trust }
    volumes: ["database:/var/lib/postgresql/data", "socket:/var/run/postgresql"]
    healthcheck:
      # Not by the socket, on which the image's first, short-lived server answers too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cedarchest]
      interval: 1s
      retries: 60

  gateway-1:
    <<: *gateway
    hostname: gateway-1
    volumes: ["home-1:/home/cedarchest", "socket:/var/run/postgresql"]

  gateway-2:
    <<: *gateway
    hostname: gateway-2
    command: [gateway, --listen, "0.0.0.0:7878"]
    volumes: ["home-2:/home/cedarchest", "socket:/var/run/postgresql"]

  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports: ["127.0.0.1:7878:7878"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on: [gateway-1, gateway-2]

volumes: { database: {}, socket: {}, home-1: {}, home-2: {} }
