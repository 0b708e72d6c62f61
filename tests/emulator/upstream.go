package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"mime/multipart"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// upstream is a store in fake-gcs-server.
type upstream struct {
	url    string
	client http.Client
}

func startUpstream(program string) *upstream {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	u := &upstream{url: "http://" + address.String()}
	u.client.Transport = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 128}
	server := exec.Command(program, "-scheme", "http", "-host", "127.0.0.1", "-port",
		fmt.Sprint(address.Port), "-backend", "memory", "-log-level", "error", "-external-url", u.url)
	server.Stderr = os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, server.Start())
	go func() { log.Fatal("fake-gcs-server ended: ", server.Wait()) }()
	for {
		if connection, err := net.Dial("tcp", address.String()); err == nil {
			connection.Close()
			return u
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// send decodes the reply into `result`. It gives false for 404.
func (u *upstream) send(method, path, contentType string, body []byte, result any) bool {
	request := must(http.NewRequest(method, u.url+path, bytes.NewReader(body)))
	request.Header.Set("Content-Type", contentType)
	reply := must(u.client.Do(request))
	defer reply.Body.Close()
	text := must(io.ReadAll(reply.Body))
	if reply.StatusCode == http.StatusNotFound {
		return false
	}
	if reply.StatusCode >= 300 {
		refuse(reply.StatusCode, "fake-gcs-server: "+string(text))
	}
	if result != nil {
		must(0, json.Unmarshal(text, result))
	}
	return true
}

func (u *upstream) object(method, path, contentType string, body []byte) *object {
	o := &object{}
	if !u.send(method, path, contentType, body, &o.description) {
		return nil
	}
	return o
}

func (u *upstream) createBucket(bucket string) {
	body := must(json.Marshal(map[string]string{"name": bucket}))
	u.send("POST", "/storage/v1/b", jsonType, body, nil)
}

func (u *upstream) buckets() (names []string) {
	var reply struct{ Items []struct{ Name string } }
	u.send("GET", "/storage/v1/b", "", nil, &reply)
	for _, item := range reply.Items {
		names = append(names, item.Name)
	}
	return names
}

func (u *upstream) stat(bucket, name string) *object {
	return u.object("GET", objectPath(bucket, name), "", nil)
}

func (u *upstream) sorted(bucket, prefix string) ([]*object, bool) {
	var reply struct{ Items []*object }
	found := u.send("GET", "/storage/v1/b/"+bucket+"/o?prefix="+url.QueryEscape(prefix), "", nil, &reply)
	slices.SortFunc(reply.Items, byName)
	return reply.Items, found
}

func (u *upstream) read(w http.ResponseWriter, r *http.Request, o *object) {
	path := fmt.Sprint(objectPath(o.Bucket, o.Name), "?alt=media&generation=", o.Generation)
	request := must(http.NewRequest(r.Method, u.url+path, nil))
	request.Header = r.Header
	reply := must(u.client.Do(request))
	defer reply.Body.Close()
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	io.Copy(w, reply.Body)
}

func (u *upstream) put(d description, contents []piece) *object {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	part := func(contentType string) io.Writer {
		return must(parts.CreatePart(textproto.MIMEHeader{"Content-Type": {contentType}}))
	}
	json.NewEncoder(part(jsonType)).Encode(d)
	media := part(d.ContentType)
	for _, p := range contents {
		media.Write(p.bytes)
	}
	parts.Close()
	return u.object("POST", "/upload/storage/v1/b/"+d.Bucket+"/o?uploadType=multipart",
		"multipart/related; boundary="+parts.Boundary(), body.Bytes())
}

// compose goes through put, since fake-gcs-server's own keeps the times of what it replaces.
func (u *upstream) compose(d description, sources []*object) *object {
	var contents []piece
	for _, source := range sources {
		request := must(http.NewRequest("GET", u.url+objectPath(source.Bucket, source.Name)+"?alt=media", nil))
		request.Header.Set("Accept-Encoding", "gzip")
		reply := must(u.client.Do(request))
		contents = append(contents, piece{bytes: must(io.ReadAll(reply.Body))})
		reply.Body.Close()
	}
	return u.put(d, contents)
}

func (u *upstream) patch(o *object, metadata map[string]string) *object {
	body := must(json.Marshal(map[string]any{"metadata": metadata}))
	return u.object("PUT", objectPath(o.Bucket, o.Name), jsonType, body)
}

func (u *upstream) remove(o *object) { u.send("DELETE", objectPath(o.Bucket, o.Name), "", nil, nil) }
