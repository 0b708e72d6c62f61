package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

const (
	stride = 512 << 10
	// A sleep that overran is made up for, but a slow client saves up no more than this.
	maxCredit = 20 * time.Millisecond
)

// A pacer holds one transfer to `rate` bytes a second, unless that is zero, and counts its bytes.
type pacer struct {
	rate  float64
	moved *atomic.Int64
	due   time.Time
}

func (p *pacer) wait(count int64) {
	p.moved.Add(count)
	if p.rate == 0 || count == 0 {
		return
	}
	if now := time.Now(); p.due.IsZero() {
		p.due = now
	} else if now.Sub(p.due) > maxCredit {
		p.due = now.Add(-maxCredit)
	}
	p.due = p.due.Add(time.Duration(float64(count) / p.rate * float64(time.Second)))
	time.Sleep(time.Until(p.due))
}

func receive(r *http.Request, room []byte, pace *pacer) []byte {
	body := slices.Grow(room[:0], int(max(r.ContentLength, 0)))
	for int64(len(body)) != r.ContentLength {
		if len(body) == cap(body) { // The length was not stated.
			body = append(make([]byte, 0, max(8*cap(body), 64<<10)), body...)
		}
		count, err := io.ReadFull(r.Body, body[len(body):min(cap(body), len(body)+stride)])
		body = body[:len(body)+count]
		pace.wait(int64(count))
		if err != nil && int64(len(body)) != r.ContentLength {
			// Only a body that has ended as it should goes on giving EOF.
			if _, err = r.Body.Read(make([]byte, 1)); err != io.EOF || r.ContentLength > 0 {
				hangUp()
			}
			break
		}
	}
	return body
}

// A wire carries a reply's body at the pacer's rate, and may damage it.
type wire struct {
	http.ResponseWriter
	pacer
	cutAt     int64 // The bytes left before the connection is cut. Negative for never.
	beforeCut func()
	corrupt   bool
}

// The service promises a checksum only with all of an object.
func (w *wire) WriteHeader(status int) {
	var first, last, size int64
	n, _ := fmt.Sscanf(w.Header().Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	if n == 3 && last+1-first < size {
		w.Header().Del("X-Goog-Hash")
	}
	w.ResponseWriter.WriteHeader(status)
}

// carry has `send` move `size` bytes, a stride at a time.
func (w *wire) carry(size int64, send func(count int64) error) (done int64, err error) {
	for done < size && err == nil {
		if w.cutAt == 0 {
			w.ResponseWriter.(http.Flusher).Flush()
			if w.beforeCut != nil {
				w.beforeCut()
			}
			hangUp()
		}
		count := min(size-done, stride)
		if w.cutAt > 0 {
			count = min(count, w.cutAt)
			w.cutAt -= count
		}
		w.wait(count)
		err = send(count)
		done += count
	}
	return done, err
}

func (w *wire) Write(data []byte) (int, error) {
	if w.corrupt && len(data) > 0 {
		data, w.corrupt = bytes.Clone(data), false
		data[len(data)/2] ^= 1
	}
	done, err := w.carry(int64(len(data)), func(count int64) error {
		_, err := w.ResponseWriter.Write(data[:count])
		data = data[count:]
		return err
	})
	return int(done), err
}

// ReadFrom keeps the way open for sendfile.
func (w *wire) ReadFrom(source io.Reader) (int64, error) {
	limited, ok := source.(*io.LimitedReader)
	if !ok || w.corrupt {
		return io.Copy(struct{ io.Writer }{w}, source)
	}
	return w.carry(limited.N, func(count int64) error {
		_, err := io.CopyN(w.ResponseWriter, limited.R, count)
		return err
	})
}

// discard takes a reply that is lost.
type discard struct{}

func (discard) Header() http.Header            { return http.Header{} }
func (discard) Write(data []byte) (int, error) { return len(data), nil }
func (discard) WriteHeader(int)                {}
