// A proxy that makes an emulator of Cloud Storage behave more like the service, and misbehave on
// demand. tests/interop/emulator.py builds and drives it.
//
//	network.go  delay, bandwidth, injected faults and counters
//	service.go  what emulators lack: preconditions, paging, moves and resumable sessions
//	store       the objects: in fake-gcs-server (upstream.go), or here for benchmarks (memory.go)
//
// It prints its addresses as one line of JSON, and ends when its standard input does.
package main

import (
	"encoding/json"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve speaks TLS if it is given a certificate, whose key is in the ".key" beside it.
func serve(server *http.Server, certificate string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	if certificate == "" {
		go func() { log.Fatal(server.Serve(listener)) }()
		return "http://" + listener.Addr().String()
	}
	key := strings.TrimSuffix(certificate, filepath.Ext(certificate)) + ".key"
	go func() { log.Fatal(server.ServeTLS(listener, certificate, key)) }()
	return "https://" + listener.Addr().String()
}

func main() {
	program := flag.String("fake-gcs-server", "", "keep the objects in this program, not in memory")
	certificate := flag.String("certificate", "", "serve clients over TLS")
	flag.Parse()
	runtime.LockOSThread() // The child's death signal follows the thread that started it.
	// Large heaps grow little, and small ones are seldom collected.
	debug.SetGCPercent(50)
	defer runtime.KeepAlive(make([]byte, 256<<20))

	addresses := map[string]string{}
	var objects store = newMemory()
	if *program != "" {
		upstream := startUpstream(*program)
		objects, addresses["upstream"] = upstream, upstream.url
	}
	service := newService(objects)
	network := &network{service: service}
	network.reset()
	addresses["url"] = serve(&http.Server{Handler: network, ConnState: network.countConnection}, *certificate)
	addresses["direct"] = serve(&http.Server{Handler: control(network, objects)}, "")
	json.NewEncoder(os.Stdout).Encode(addresses)
	io.Copy(io.Discard, os.Stdin)
}

// control steers the proxy, and serves the API with no faults and no counting.
func control(network *network, objects store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		switch r.URL.Path {
		case "/_/seed":
			var request seeding
			must(0, json.Unmarshal(body, &request))
			request.run(objects)
		case "/_/configure", "/_/inject", "/_/heal", "/_/reset", "/_/state":
			w.Write(network.obey(r.URL.Path[len("/_/"):], body))
		default:
			call := parseCall(r)
			call.body = body
			network.service.answer(w, call)
		}
	}
}
