// Package registry stands in for a schema registry, on loopback. It takes schemas from Go, or as Apicurio's converters
// send them, and serves them in Confluent's protocol.
package registry

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

// Registry is an http.Handler. Its zero value is empty.
type Registry struct {
	mutex   sync.Mutex
	schemas []string
}

// Add registers a schema, and returns the bytes that its messages start with.
func (r *Registry) Add(schema string) (frame []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.schemas, schema) {
		r.schemas = append(r.schemas, schema)
	}
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(slices.Index(r.schemas, schema)+1))
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	const schemaNotFound = 40403
	w.Header().Set("Content-Type", "application/json")
	answer := func(status int, body map[string]any) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /schemas/ids/{id}", func(_ http.ResponseWriter, request *http.Request) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if id, _ := strconv.Atoi(request.PathValue("id")); id >= 1 && id <= len(r.schemas) {
			answer(http.StatusOK, map[string]any{"schema": r.schemas[id-1]})
		} else {
			answer(http.StatusNotFound, map[string]any{"error_code": schemaNotFound})
		}
	})
	routes.HandleFunc("POST /apis/registry/v2/groups/{group}/artifacts", func(_ http.ResponseWriter, request *http.Request) {
		schema, _ := io.ReadAll(request.Body) // The converter fails on its own side.
		id := binary.BigEndian.Uint32(r.Add(string(schema))[1:])
		answer(http.StatusOK, map[string]any{"id": request.Header.Get("X-Registry-ArtifactId"), "version": "1", "globalId": id, "contentId": id})
	})
	routes.ServeHTTP(w, request)
}
