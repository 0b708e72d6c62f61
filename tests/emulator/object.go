package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
)

// An object is one generation and metageneration. It does not change once a store holds it.
type object struct {
	description
	contents []piece // Only the memory store, and what is on its way to a store, has them.
	rendered atomic.Pointer[rendering]
}

type description struct {
	Bucket          string            `json:"bucket"`
	Name            string            `json:"name"`
	Size            int64             `json:"size,string"`
	Generation      int64             `json:"generation,string"`
	Metageneration  int64             `json:"metageneration,string"`
	Created         string            `json:"timeCreated,omitempty"`
	Updated         string            `json:"updated,omitempty"`
	Crc32c          string            `json:"crc32c,omitempty"`
	ContentType     string            `json:"contentType,omitempty"`
	ContentEncoding string            `json:"contentEncoding,omitempty"`
	Metadata        map[string]string `json:"metadata,omitempty"`
}

// A piece is a run of an object's bytes.
type piece struct {
	bytes []byte
	file  *os.File // If set, holds the same bytes, for sending without a copy.
	crc   uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func newPiece(bytes []byte) piece {
	return piece{bytes: bytes, crc: crc32.Checksum(bytes, castagnoli)}
}

// multiply works on polynomials modulo CRC32C's, with their bits reversed.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}

// checksum joins the pieces' own, so that composing reads no bytes.
func checksum(contents []piece) string {
	var crc uint32
	for _, p := range contents {
		for n, shift := len(p.bytes), uint32(1<<23); n > 0 && crc != 0; n >>= 1 {
			if n&1 == 1 {
				crc = multiply(crc, shift)
			}
			shift = multiply(shift, shift)
		}
		crc ^= p.crc
	}
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc))
}

func sizeOf(contents []piece) (size int64) {
	for _, p := range contents {
		size += int64(len(p.bytes))
	}
	return size
}

func objectPath(bucket, name string) string {
	return "/storage/v1/b/" + bucket + "/o/" + url.PathEscape(name)
}

type rendering struct {
	fields string
	json   []byte
}

// render gives the JSON that the service would, cut down to a list of `fields` if there is one.
func (o *object) render(fields string) []byte {
	if last := o.rendered.Load(); last != nil && last.fields == fields {
		return last.json
	}
	link := "https://storage.googleapis.com" + objectPath(o.Bucket, o.Name)
	text := must(json.Marshal(struct {
		description
		Kind         string `json:"kind"`
		ID           string `json:"id"`
		SelfLink     string `json:"selfLink"`
		MediaLink    string `json:"mediaLink"`
		StorageClass string `json:"storageClass"`
	}{o.description, "storage#object", fmt.Sprint(o.Bucket, "/", o.Name, "/", o.Generation), link,
		fmt.Sprint(link, "?generation=", o.Generation, "&alt=media"), "STANDARD"}))
	if fields != "" {
		all, kept := map[string]json.RawMessage{}, map[string]json.RawMessage{}
		must(0, json.Unmarshal(text, &all))
		for field := range strings.SplitSeq(fields, ",") {
			if value, ok := all[field]; ok {
				kept[field] = value
			}
		}
		text = must(json.Marshal(kept))
	}
	o.rendered.Store(&rendering{fields, text})
	return text
}

// A store keeps objects and checks nothing. The service makes one change at a time.
type store interface {
	createBucket(bucket string)
	buckets() []string
	// stat gives nil when there is no such object.
	stat(bucket, name string) *object
	// sorted gives at least the objects with this prefix, and false if there is no such bucket.
	sorted(bucket, prefix string) ([]*object, bool)
	// read answers a download of an object that exists.
	read(w http.ResponseWriter, r *http.Request, o *object)
	// put gives nil if there is no such bucket.
	put(d description, contents []piece) *object
	compose(d description, sources []*object) *object
	patch(o *object, metadata map[string]string) *object
	remove(o *object)
}
