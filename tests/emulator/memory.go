package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// memory is a store that costs little, so that a benchmark times the client.
type memory struct {
	mutex      sync.RWMutex
	all        map[string]*shelf
	generation int64
}

type shelf struct {
	byName map[string]*object
	sorted []*object // Nil after a change.
}

func newMemory() *memory { return &memory{all: map[string]*shelf{}} }

func (m *memory) createBucket(bucket string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.all[bucket] == nil {
		m.all[bucket] = &shelf{byName: map[string]*object{}}
	}
}

func (m *memory) buckets() []string {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	return slices.Sorted(maps.Keys(m.all))
}

func (m *memory) stat(bucket, name string) *object {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	if s := m.all[bucket]; s != nil {
		return s.byName[name]
	}
	return nil
}

func byName(a, b *object) int { return strings.Compare(a.Name, b.Name) }

func (m *memory) sorted(bucket, _ string) ([]*object, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s := m.all[bucket]
	if s == nil {
		return nil, false
	}
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.byName), byName)
	}
	return s.sorted, true
}

// set replaces an object, or removes it if `o` is nil.
func (m *memory) set(bucket, name string, o *object) *object {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s := m.all[bucket]
	if s == nil {
		return nil
	}
	s.sorted = nil
	if o == nil {
		delete(s.byName, name)
		return nil
	}
	now := time.Now().UTC()
	o.Updated = now.Format("2006-01-02T15:04:05.000Z")
	o.Metageneration++
	if o.Generation == 0 {
		m.generation = max(m.generation+1, now.UnixMicro())
		o.Generation, o.Metageneration, o.Created = m.generation, 1, o.Updated
	}
	s.byName[name] = o
	return o
}

func (m *memory) put(d description, contents []piece) *object {
	d.Size, d.Crc32c, d.Generation = sizeOf(contents), checksum(contents), 0
	return m.set(d.Bucket, d.Name, &object{description: d, contents: contents})
}

func (m *memory) compose(d description, sources []*object) *object {
	var contents []piece
	for _, source := range sources {
		contents = append(contents, source.contents...)
	}
	return m.put(d, contents)
}

func (m *memory) patch(o *object, metadata map[string]string) *object {
	patched := &object{description: o.description, contents: o.contents}
	patched.Metadata = metadata
	return m.set(o.Bucket, o.Name, patched)
}

func (m *memory) remove(o *object) { m.set(o.Bucket, o.Name, nil) }

func (m *memory) read(w http.ResponseWriter, r *http.Request, o *object) {
	header := w.Header()
	first, last, status := int64(0), o.Size-1, http.StatusOK
	if n, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); n > 0 {
		if first < 0 {
			first = max(0, o.Size+first)
		}
		if first >= o.Size {
			refuse(http.StatusRequestedRangeNotSatisfiable, "The range is past the end.")
		}
		last, status = min(last, o.Size-1), http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, o.Size))
	}
	header.Set("Content-Length", fmt.Sprint(last+1-first))
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Last-Modified", must(time.Parse(time.RFC3339, o.Updated)).Format(http.TimeFormat))
	header.Set("X-Goog-Generation", fmt.Sprint(o.Generation))
	header.Set("X-Goog-Metageneration", fmt.Sprint(o.Metageneration))
	header.Set("X-Goog-Hash", "crc32c="+o.Crc32c)
	header.Set("X-Goog-Stored-Content-Length", fmt.Sprint(o.Size))
	if o.ContentEncoding != "" {
		header.Set("Content-Encoding", o.ContentEncoding)
	}
	w.WriteHeader(status)
	if r.Method == "HEAD" {
		return
	}
	for _, p := range o.contents {
		size := int64(len(p.bytes))
		if from, to := max(first, 0), min(last+1, size); from < to && send(w, p, from, to) != nil {
			return
		}
		first, last = first-size, last-size
	}
}

func send(w io.Writer, p piece, from, to int64) error {
	if p.file == nil || to-from < 256<<10 {
		_, err := w.Write(p.bytes[from:to])
		return err
	}
	// sendfile moves the file's position, so each reply opens it anew.
	file := must(os.Open(fmt.Sprint("/proc/self/fd/", p.file.Fd())))
	defer file.Close()
	must(file.Seek(from, io.SeekStart))
	_, err := io.CopyN(w, file, to-from)
	return err
}

// A seeding stores many objects at once. Those that name the same file share its bytes.
type seeding struct {
	Bucket string
	Files  [][2]string // An object's name, and the path of its contents.
}

func (s seeding) run(objects store) {
	loaded := map[string]piece{}
	for _, entry := range s.Files {
		name, path := entry[0], entry[1]
		if _, ok := loaded[path]; !ok {
			loaded[path] = load(path)
		}
		objects.put(description{Bucket: s.Bucket, Name: name}, []piece{loaded[path]})
	}
}

// load copies a file to where dropping the page cache does not reach it.
func load(path string) piece {
	source := must(os.Open(path))
	defer source.Close()
	if must(source.Stat()).Size() < 1<<20 {
		return newPiece(must(io.ReadAll(source)))
	}
	file := must(os.CreateTemp("/dev/shm", "joist-emulator"))
	must(0, os.Remove(file.Name()))
	size := must(io.Copy(file, source))
	p := newPiece(must(syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)))
	p.file = file
	return p
}
