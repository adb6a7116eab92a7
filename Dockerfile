FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags="-s -w -X example.com/garnish/cli.release=$VERSION" -o /garnish ./cmd/garnish \
 && mkdir -p /image/var/lib/garnish && mkdir -m 1777 /image/tmp

# The binary has the time zones, and needs only certificates and a place to write.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /image/ /
COPY --from=build /garnish /usr/local/bin/garnish
USER 65532:65532
WORKDIR /var/lib/garnish
ENTRYPOINT ["/usr/local/bin/garnish"]
