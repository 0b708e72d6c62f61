package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const jsonType = "application/json"

// The service answers calls by Cloud Storage's rules.
type service struct {
	store
	// Held from checking a change's preconditions until it is made, so that nobody sees it half done.
	changing sync.RWMutex
	sessions sync.Map
}

func newService(objects store) *service { return &service{store: objects} }

type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// refuse ends the call with an error.
func refuse(status int, message string) { panic(refusal{status, message}) }

func (r refusal) write(w http.ResponseWriter) {
	writeJSON(w, r.Code, must(json.Marshal(map[string]any{"error": r})))
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.WriteHeader(status)
	w.Write(body)
}

func decode(text []byte, into any) {
	if len(text) > 0 && json.Unmarshal(text, into) != nil {
		refuse(http.StatusBadRequest, "The body is not the JSON that this call takes.")
	}
}

func (s *service) answer(w http.ResponseWriter, c *call) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case refusal:
			failure.write(w)
		default:
			panic(failure)
		}
	}()
	var result *object
	switch c.op {
	case "bucket":
		writeJSON(w, http.StatusOK, must(json.Marshal(s.bucketCall(c))))
	case "list":
		writeJSON(w, http.StatusOK, s.list(c))
	case "read":
		s.read(w, c.Request, s.look(c))
	case "stat":
		result = s.look(c)
	case "insert":
		result = s.insert(c)
	case "start":
		s.start(w, c)
	case "chunk":
		result = s.chunk(w, c)
	case "compose", "copy", "move", "patch", "delete":
		if result = s.change(c); result == nil {
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		refuse(http.StatusNotFound, "No such call.")
	}
	if result != nil && strings.Contains(c.URL.EscapedPath(), "/rewriteTo/") {
		writeJSON(w, http.StatusOK, fmt.Appendf(nil,
			`{"done":true,"totalBytesRewritten":"%d","objectSize":"%[1]d","resource":%s}`,
			result.Size, result.render("")))
	} else if result != nil {
		writeJSON(w, http.StatusOK, result.render(c.query.Get("fields")))
	}
}

func (s *service) bucketCall(c *call) any {
	if c.Method == "POST" {
		var request struct{ Name string }
		decode(c.body, &request)
		if c.bucket = request.Name; !slices.Contains(s.buckets(), c.bucket) {
			s.createBucket(c.bucket)
		}
	}
	describe := func(name string) any {
		return map[string]string{"kind": "storage#bucket", "name": name, "bucket": name, "location": "US"}
	}
	if c.bucket == "" {
		items := []any{}
		for _, name := range s.buckets() {
			items = append(items, describe(name))
		}
		return map[string]any{"items": items}
	}
	if !slices.Contains(s.buckets(), c.bucket) {
		refuse(http.StatusNotFound, "The specified bucket does not exist.")
	}
	return describe(c.bucket)
}

// require checks an object, which may be nil, against the preconditions that start with `kind`.
func require(o *object, c *call, kind string) {
	var generation, metageneration int64
	if o != nil {
		generation, metageneration = o.Generation, o.Metageneration
	}
	for name, actual := range map[string]int64{"Generation": generation, "Metageneration": metageneration} {
		wanted := cmp.Or(c.query.Get(kind+name+"Match"), c.Header.Get("X-Goog-"+kind+"-"+name+"-Match"))
		if wanted != "" && wanted != fmt.Sprint(actual) {
			refuse(http.StatusPreconditionFailed, "At least one of the pre-conditions you specified did not hold.")
		}
	}
}

func (s *service) find(bucket, name, generation string) *object {
	o := s.stat(bucket, name)
	if o == nil || (generation != "" && generation != "0" && generation != fmt.Sprint(o.Generation)) {
		refuse(http.StatusNotFound, "No such object: "+bucket+"/"+name)
	}
	return o
}

func (s *service) look(c *call) *object {
	s.changing.RLock()
	defer s.changing.RUnlock()
	o := s.find(c.bucket, c.name, c.query.Get("generation"))
	require(o, c, "if")
	return o
}

func stored(o *object) *object {
	if o == nil {
		refuse(http.StatusNotFound, "The specified bucket does not exist.")
	}
	return o
}

// change gives nil for a deletion.
func (s *service) change(c *call) *object {
	s.changing.Lock()
	defer s.changing.Unlock()
	if c.op == "compose" {
		return s.composeCall(c)
	}
	o := s.find(c.bucket, c.name, cmp.Or(c.query.Get("generation"), c.query.Get("sourceGeneration")))
	switch c.op {
	case "delete":
		require(o, c, "if")
		s.remove(o)
		return nil
	case "patch":
		require(o, c, "if")
		var request struct{ Metadata map[string]*string }
		decode(c.body, &request)
		metadata := map[string]string{}
		maps.Copy(metadata, o.Metadata)
		for key, value := range request.Metadata {
			if delete(metadata, key); value != nil {
				metadata[key] = *value
			}
		}
		return s.patch(o, metadata)
	}
	require(o, c, "ifSource")
	require(s.stat(c.toBucket, c.toName), c, "if")
	if c.op == "move" && c.name == c.toName {
		refuse(http.StatusBadRequest, "The source and the destination must differ.")
	}
	to := o.description
	to.Bucket, to.Name, to.Generation = c.toBucket, c.toName, 0
	result := stored(s.compose(to, []*object{o}))
	if c.op == "move" {
		s.remove(o)
	}
	return result
}

func (s *service) composeCall(c *call) *object {
	var request struct {
		Destination         description
		DeleteSourceObjects bool
		SourceObjects       []struct {
			Name                string
			Generation          json.Number
			ObjectPreconditions struct{ IfGenerationMatch json.Number }
		}
	}
	decode(c.body, &request)
	if count := len(request.SourceObjects); count < 1 || count > 32 {
		refuse(http.StatusBadRequest, "A compose takes 1 to 32 sources.")
	}
	require(s.stat(c.bucket, c.name), c, "if")
	var sources []*object
	for _, source := range request.SourceObjects {
		o := s.find(c.bucket, source.Name, source.Generation.String())
		if wanted := source.ObjectPreconditions.IfGenerationMatch; wanted != "" && wanted.String() != fmt.Sprint(o.Generation) {
			refuse(http.StatusPreconditionFailed, "A source has another generation.")
		}
		sources = append(sources, o)
	}
	request.Destination.Bucket, request.Destination.Name = c.bucket, c.name
	result := stored(s.compose(request.Destination, sources))
	for _, source := range sources {
		if request.DeleteSourceObjects && source.Name != c.name {
			s.remove(source)
		}
	}
	return result
}
