package main

import (
	"encoding/json"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// tests/interop/emulator.py says what the settings and the faults mean.
type settings struct {
	Delay         float64 `json:"delay"`
	Bandwidth     float64 `json:"bandwidth"`
	PageSize      int     `json:"page_size"`
	EmptyPages    bool    `json:"empty_pages"`
	Token         string  `json:"token"`
	RequesterPays bool    `json:"requester_pays"`
	Public        bool    `json:"public"`
	EmptyFolder   string  `json:"empty_folder"`
	ForgetUploads bool    `json:"forget_uploads"`
}

type fault struct {
	Action string
	Status int
	Ops    string // Separated by commas. Empty for all.
	Name   string
	Skip   int
	Every  int
	Times  int // Negative for no end.
	After  int64

	pattern    *regexp.Regexp
	seen, hits int
}

func (f *fault) strikes(c *call) bool {
	if f.hits == f.Times || (f.Ops != "" && !slices.Contains(strings.Split(f.Ops, ","), c.op)) ||
		!(f.pattern.MatchString(c.name) || (c.toName != "" && f.pattern.MatchString(c.toName))) {
		return false
	}
	f.seen++
	return f.seen > f.Skip && (f.seen-f.Skip)%f.Every == 0
}

type logEntry struct {
	Op    string `json:"op"`
	Name  string `json:"name"`
	Range string `json:"range"`
}

const maxLogEntries = 20_000

type counters struct {
	Requests    map[string]int `json:"requests"`
	Connections int            `json:"connections"`
	MostAtOnce  int            `json:"most_at_once"`
	Log         []logEntry     `json:"log"`
}

// The network lies between clients and the service.
type network struct {
	service        *service
	sent, received atomic.Int64
	spare          sync.Pool // The bodies of uploads that were not kept.

	mutex    sync.Mutex
	settings settings
	faults   []*fault
	healed   chan struct{} // Closed to let held calls go on.
	counters counters
	atOnce   int
	held     int
}

func (n *network) reset() {
	n.counters = counters{Requests: map[string]int{}, Log: []logEntry{}}
	n.sent.Store(0)
	n.received.Store(0)
	if n.healed == nil {
		n.healed = make(chan struct{})
	}
}

func (n *network) obey(order string, body []byte) []byte {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	switch order {
	case "configure":
		must(0, json.Unmarshal(body, &n.settings))
	case "inject":
		f := &fault{}
		must(0, json.Unmarshal(body, f))
		f.pattern = regexp.MustCompile(f.Name)
		n.faults = append(n.faults, f)
	case "heal":
		close(n.healed)
		n.faults, n.healed = nil, make(chan struct{})
	case "reset":
		n.reset()
	case "state":
		hits := []int{}
		for _, f := range n.faults {
			hits = append(hits, f.hits)
		}
		return must(json.Marshal(struct {
			counters
			Sent     int64 `json:"bytes_sent"`
			Received int64 `json:"bytes_received"`
			Hits     []int `json:"hits"`
			Held     int   `json:"held"`
		}{n.counters, n.sent.Load(), n.received.Load(), hits, n.held}))
	}
	return nil
}

func (n *network) countConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		n.add(&n.counters.Connections, 1)
	}
}

func (n *network) add(counter *int, change int) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	*counter += change
	n.counters.MostAtOnce = max(n.counters.MostAtOnce, n.atOnce)
}

// admit counts a call, and picks its fault.
func (n *network) admit(c *call) (chosen fault, healed chan struct{}) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.counters.Requests[c.op]++
	if len(n.counters.Log) < maxLogEntries {
		n.counters.Log = append(n.counters.Log, logEntry{c.op, c.name, c.Header.Get("Range")})
	}
	for _, f := range n.faults {
		if f.strikes(c) && chosen.Action == "" {
			f.hits++
			chosen = *f
		}
	}
	return chosen, n.healed
}

func hangUp() { panic(http.ErrAbortHandler) }

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.add(&n.atOnce, 1)
	defer n.add(&n.atOnce, -1)
	n.mutex.Lock()
	settings := n.settings
	n.mutex.Unlock()
	c := parseCall(r)
	c.pageSize, c.emptyPages = settings.PageSize, settings.EmptyPages
	c.emptyFolder, c.forgetUploads = settings.EmptyFolder, settings.ForgetUploads
	var room []byte
	if c.forgetUploads {
		room, _ = n.spare.Get().([]byte)
		defer func() { n.spare.Put(c.body) }()
	}
	c.body = receive(r, room, &pacer{rate: settings.Bandwidth, moved: &n.received})
	if c.name == "" && (c.op == "insert" || c.op == "start") {
		c.name = nameInBody(c)
	}
	fault, healed := n.admit(c)
	time.Sleep(time.Duration(settings.Delay * float64(time.Second)))

	hold := func() {
		n.add(&n.held, 1)
		defer n.add(&n.held, -1)
		select {
		case <-healed:
		case <-r.Context().Done():
		}
		if r.Context().Err() != nil {
			hangUp()
		}
	}
	if denial := settings.deny(c); denial != nil {
		denial.write(w)
		return
	}
	reply := &wire{ResponseWriter: w, pacer: pacer{rate: settings.Bandwidth, moved: &n.sent}, cutAt: -1}
	switch fault.Action {
	case "status":
		refusal{fault.Status, "An injected fault."}.write(w)
		return
	case "drop":
		hangUp()
	case "hold":
		hold()
	case "lose_reply", "hold_reply":
		n.service.answer(discard{}, c)
		if fault.Action == "hold_reply" {
			hold()
		} else if fault.Status != 0 {
			refusal{fault.Status, "An injected fault, after the call was carried out."}.write(w)
			return
		}
		hangUp()
	case "cut":
		reply.cutAt = fault.After
	case "stall":
		reply.cutAt, reply.beforeCut = fault.After, hold
	case "corrupt":
		if reply.corrupt = c.op == "read"; !reply.corrupt && len(c.body) > 0 {
			c.body[len(c.body)*3/4] ^= 1
		}
	case "ignore_range":
		r.Header.Del("Range")
	case "unfinished":
		if !c.query.Has("rewriteToken") {
			writeJSON(w, http.StatusOK, []byte(`{"done":false,"rewriteToken":"a+b"}`))
			return
		}
	case "keep_less":
		c.keepLess = true
	}
	n.service.answer(reply, c)
}

func (s settings) deny(c *call) *refusal {
	open := s.Public && c.Method == "GET" && c.Header.Get("Authorization") == ""
	if s.Token != "" && !open && !strings.HasPrefix(c.Header.Get("Authorization"), "Bearer "+s.Token) {
		return &refusal{http.StatusUnauthorized, "Invalid Credentials"}
	}
	paid := c.op == "chunk" || c.query.Has("userProject") || c.Header.Get("X-Goog-User-Project") != ""
	if s.RequesterPays && !paid {
		return &refusal{http.StatusBadRequest, "Bucket is a requester pays bucket but no user project provided."}
	}
	return nil
}

// nameInBody leaves a faulty upload for the service to refuse.
func nameInBody(c *call) (name string) {
	defer func() { recover() }()
	d, _ := describeUpload(c)
	return d.Name
}
