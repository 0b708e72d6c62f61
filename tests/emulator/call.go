package main

import (
	"net/http"
	"net/url"
	"strings"
)

// A call is one request, by what it means.
type call struct {
	*http.Request
	// One of: bucket, list, stat, read, insert, start, chunk, compose, copy, move, patch, delete.
	// Empty for a request that is none of those.
	op               string
	bucket, name     string
	toBucket, toName string // Of a copy or a move.
	query            url.Values
	body             []byte

	// Set by the network layer.
	pageSize      int
	emptyPages    bool
	emptyFolder   string
	forgetUploads bool
	keepLess      bool // Of a chunk, keep only the first 256 KiB.
}

func parseCall(r *http.Request) *call {
	c := &call{Request: r, query: r.URL.Query()}
	path := r.URL.EscapedPath()
	api, rest, isJSON := strings.Cut(path, "/storage/v1/b")
	if !isJSON || (api != "" && api != "/upload" && api != "/download") {
		// The XML API, by which gcsfuse reads.
		c.bucket, c.name, _ = strings.Cut(r.URL.Path[1:], "/")
		if c.name != "" && (r.Method == "GET" || r.Method == "HEAD") {
			c.op = "read"
		}
		return c
	}
	parts := strings.Split(strings.Trim(rest, "/"), "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part)
	}
	c.bucket = parts[0]
	if len(parts) > 2 {
		c.name = parts[2]
	}
	switch {
	case len(parts) == 1 || parts[1] != "o":
		c.op = "bucket"
	case api == "/upload":
		c.op, c.name = "insert", c.query.Get("name")
		if c.query.Has("upload_id") {
			c.op = "chunk"
		} else if c.query.Get("uploadType") == "resumable" {
			c.op = "start"
		}
	case len(parts) == 2:
		c.op, c.name = "list", c.query.Get("prefix")
	case len(parts) == 3 && c.query.Get("alt") == "media":
		c.op = "read"
	case len(parts) == 3:
		c.op = map[string]string{"GET": "stat", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	case len(parts) == 4 && parts[3] == "compose":
		c.op = "compose"
	case len(parts) == 6 && parts[3] == "moveTo":
		c.op, c.toBucket, c.toName = "move", c.bucket, parts[5]
	case len(parts) == 8 && (parts[3] == "rewriteTo" || parts[3] == "copyTo"):
		c.op, c.toBucket, c.toName = "copy", parts[5], parts[7]
	}
	return c
}
