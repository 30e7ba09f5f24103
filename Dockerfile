FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/tarndb/tarn/daemon/cli.release=$VERSION" -o /out/tarn . \
 && mkdir -p /out/lib/tarn

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/tarn /usr/local/bin/tarn
COPY --from=build --chown=65532:65532 --chmod=700 /out/lib/tarn /var/lib/tarn
# These addresses are beyond loopback, so tarn starts only with TARN_TLS_CERT and TARN_TLS_KEY, or TARN_ALLOW_PLAINTEXT=true.
ENV TARN_DATA_DIR=/var/lib/tarn TARN_LISTEN=0.0.0.0:5439 TARN_HTTP=0.0.0.0:8439
VOLUME /var/lib/tarn
EXPOSE 5439 8439
HEALTHCHECK --start-period=5m CMD ["tarn", "sql", "-c", "SELECT 1"]
ENTRYPOINT ["tarn"]
CMD ["serve"]
