package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

const chunkQuantum = 256 << 10

// describeUpload gives what an upload says of its object, and its bytes if they are in this call.
func describeUpload(c *call) (d description, contents []byte) {
	switch c.query.Get("uploadType") {
	case "resumable":
		decode(c.body, &d)
	case "multipart":
		// The standard reader would scan and copy every byte.
		_, parameters, _ := mime.ParseMediaType(c.Header.Get("Content-Type"))
		boundary, blank := []byte("\r\n--"+parameters["boundary"]), []byte("\r\n\r\n")
		_, rest, _ := bytes.Cut(c.body, blank)
		resource, rest, _ := bytes.Cut(rest, boundary)
		_, rest, _ = bytes.Cut(rest, blank)
		end := bytes.LastIndex(rest, append(boundary, "--"...))
		if end < 0 {
			refuse(http.StatusBadRequest, "The multipart body is incomplete.")
		}
		decode(resource, &d)
		contents = rest[:end]
	default:
		d.ContentType, contents = c.Header.Get("Content-Type"), c.body
	}
	d.Bucket, d.Name = c.bucket, cmp.Or(c.query.Get("name"), d.Name)
	d.ContentEncoding = cmp.Or(c.query.Get("contentEncoding"), d.ContentEncoding)
	d.ContentType = cmp.Or(d.ContentType, "application/octet-stream")
	if d.Name == "" || len(d.Name) > 1024 || strings.ContainsAny(d.Name, "\r\n") {
		refuse(http.StatusBadRequest, "The object's name is not allowed.")
	}
	return d, contents
}

// publish stores an upload under the preconditions of `first`, with the checksum that `last` states.
func (s *service) publish(first, last *call, d description, contents []piece) *object {
	for hash := range strings.SplitSeq(strings.Join(last.Header.Values("X-Goog-Hash"), ","), ",") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(hash), "crc32c="); ok {
			d.Crc32c = value
		}
	}
	if actual := checksum(contents); d.Crc32c != "" && d.Crc32c != actual {
		refuse(http.StatusBadRequest,
			fmt.Sprintf("Provided CRC32C %q doesn't match calculated CRC32C %q.", d.Crc32c, actual))
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	require(s.stat(d.Bucket, d.Name), first, "if")
	return stored(s.put(d, contents))
}

// Nothing touches its pages.
var blank = make([]byte, 256<<20)

func (c *call) pieceOf(contents []byte) piece {
	p := newPiece(contents)
	if c.forgetUploads {
		p.bytes = blank[:len(contents)]
	}
	return p
}

func (s *service) insert(c *call) *object {
	d, contents := describeUpload(c)
	return s.publish(c, c, d, []piece{c.pieceOf(contents)})
}

type session struct {
	sync.Mutex
	first    *call
	object   description
	contents []piece
	result   *object
}

func (s *service) start(w http.ResponseWriter, c *call) {
	d, _ := describeUpload(c)
	s.bucketCall(&call{Request: &http.Request{}, bucket: c.bucket})
	require(s.stat(d.Bucket, d.Name), c, "if")
	id := rand.Text()
	s.sessions.Store(id, &session{first: c, object: d})
	scheme := "http"
	if c.TLS != nil {
		scheme = "https"
	}
	w.Header().Set("Location", fmt.Sprintf("%s://%s/upload/storage/v1/b/%s/o?uploadType=resumable&name=%s&upload_id=%s",
		scheme, c.Host, c.bucket, url.QueryEscape(d.Name), id))
	writeJSON(w, http.StatusOK, nil)
}

// chunk gives the object once it is whole, and otherwise answers by itself.
func (s *service) chunk(w http.ResponseWriter, c *call) *object {
	found, ok := s.sessions.Load(c.query.Get("upload_id"))
	if !ok {
		refuse(http.StatusNotFound, "No such upload.")
	}
	if c.Method == "DELETE" {
		s.sessions.Delete(c.query.Get("upload_id"))
		refuse(499, "The upload is cancelled.")
	}
	upload := found.(*session)
	upload.Lock()
	defer upload.Unlock()
	if upload.result != nil {
		return upload.result
	}
	held, data := sizeOf(upload.contents), c.body
	first, total := held, int64(-1)
	extent, totalText, ranged := strings.Cut(c.Header.Get("Content-Range"), "/")
	fmt.Sscanf(extent, "bytes %d-", &first)
	fmt.Sscan(totalText, &total)
	end := first + int64(len(data))
	if !ranged {
		total = end
	}
	if first > held || (end != total && len(data)%chunkQuantum != 0) {
		refuse(http.StatusBadRequest, "The chunk leaves a gap, or is not a multiple of 256 KiB.")
	}
	data = data[min(held-first, int64(len(data))):]
	if c.keepLess && len(data) > chunkQuantum {
		data = data[:chunkQuantum]
	}
	upload.contents = append(upload.contents, c.pieceOf(data))
	if held += int64(len(data)); held == total {
		result := s.publish(upload.first, c, upload.object, upload.contents)
		upload.result, upload.contents = &object{description: result.description}, nil
		return result
	}
	if held > 0 {
		w.Header().Set("Range", fmt.Sprint("bytes=0-", held-1))
	}
	status := http.StatusPermanentRedirect
	if c.Header.Get("X-GUploader-No-308") == "yes" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
		status = http.StatusOK
	}
	writeJSON(w, status, nil)
	return nil
}
