package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"sort"
	"strconv"
	"strings"
)

// A token holds the first name of its page, after a mark that says whether an empty page is due.
func pageToken(mark, name string) string {
	return base64.URLEncoding.EncodeToString([]byte(mark + name))
}

func (s *service) list(c *call) []byte {
	prefix, delimiter, end := c.query.Get("prefix"), c.query.Get("delimiter"), c.query.Get("endOffset")
	s.changing.RLock()
	objects, found := s.sorted(c.bucket, prefix)
	s.changing.RUnlock()
	if !found {
		refuse(http.StatusNotFound, "The specified bucket does not exist.")
	}
	from, emptyIsDue := max(prefix, c.query.Get("startOffset")), true
	if token, _ := base64.URLEncoding.DecodeString(c.query.Get("pageToken")); len(token) > 0 {
		from, emptyIsDue = string(token[1:]), token[0] == 'e'
	}
	if c.emptyPages && emptyIsDue {
		return renderPage(c, nil, nil, pageToken("f", from))
	}
	asked, _ := strconv.Atoi(c.query.Get("maxResults"))
	room := min(cmp.Or(asked, 1000), cmp.Or(c.pageSize, 1000))
	seek := func(name string) int {
		return sort.Search(len(objects), func(i int) bool { return objects[i].Name >= name })
	}
	var items []*object
	var prefixes []string
	for i := seek(from); i < len(objects); {
		name := objects[i].Name
		if !strings.HasPrefix(name, prefix) || (end != "" && name >= end) {
			break
		}
		if len(items)+len(prefixes) >= room {
			return renderPage(c, items, prefixes, pageToken("e", name))
		}
		stem, _, nested := strings.Cut(name[len(prefix):], delimiter)
		if delimiter == "" || !nested {
			items = append(items, objects[i])
			i++
			continue
		}
		folder := prefix + stem + delimiter
		if name == folder && c.query.Get("includeTrailingDelimiter") == "true" {
			items = append(items, objects[i])
		}
		prefixes = append(prefixes, folder)
		i = seek(folder + "\xff") // No UTF-8 has that byte.
	}
	if c.emptyFolder != "" && prefix == "" && c.query.Get("includeFoldersAsPrefixes") == "true" {
		prefixes = append(prefixes, c.emptyFolder)
	}
	return renderPage(c, items, prefixes, "")
}

// renderPage leaves out what `fields` does not name, the token too, as the service does.
func renderPage(c *call, items []*object, prefixes []string, token string) []byte {
	fields := c.query.Get("fields")
	wanted := func(field string) bool { return fields == "" || strings.Contains(fields, field) }
	_, itemFields, _ := strings.Cut(fields, "items(")
	itemFields, _, _ = strings.Cut(itemFields, ")")
	page := append(make([]byte, 0, 256+512*len(items)), `{"kind":"storage#objects"`...)
	if token != "" && wanted("nextPageToken") {
		page = append(page, `,"nextPageToken":"`+token+`"`...)
	}
	if len(prefixes) > 0 && wanted("prefixes") {
		page = append(append(page, `,"prefixes":`...), must(json.Marshal(prefixes))...)
	}
	if len(items) > 0 && wanted("items") {
		page = append(page, `,"items":[`...)
		for _, item := range items {
			page = append(append(page, item.render(itemFields)...), ',')
		}
		page[len(page)-1] = ']'
	}
	return append(page, '}')
}
