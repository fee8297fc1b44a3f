package backup_test

import (
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// readWith reads the export of an empty Transcript with one more member, ahead of its lists or after them.
func readWith(member string, last bool) (backup.Header, error) {
	header := `"version":2,"kind":"Transcript","id":"0193a000-0000-7000-8000-000000000000","sequence":0`
	members := []string{header, member, `"messages":[],"receipts":[],"segments":[],"counts":{}`}
	if last {
		members[1], members[2] = members[2], members[1]
	}
	reader, err := backup.Open(strings.NewReader("{" + strings.Join(members, ",") + "}"))
	if err != nil {
		return backup.Header{}, err
	}
	checker, err := backup.NewChecker(reader.Header(), nil, func(journal.Entry) error { return nil })
	if err == nil {
		_, err = reader.Read(checker)
	}
	return reader.Header(), err
}

func TestAConfigurationIsReadAndCheckedWhereverItStands(t *testing.T) {
	long := func(bytes int) string { return `"annotations":{"a":"` + strings.Repeat("x", bytes) + `"}` }
	for _, last := range []bool{false, true} {
		if header, err := readWith(`"labels":{"user":"ann"}`, last); err != nil || header.Labels["user"] != "ann" {
			t.Errorf("got %+v, %v", header, err)
		}
		if _, err := readWith(long(256<<10-1), last); err != nil {
			t.Errorf("the largest annotation: %v", err)
		}
		for _, c := range [][2]string{
			{`"labels":null`, "labels: must be an object"},
			{`"labels":{"a":1}`, "labels: must be an object of strings"},
			{`"labels":{"a b":""}`, "not a name"},
			{`"labels":{"a":"b c"}`, "has a value"},
			{`"labels":{"kapp.k14s.io/app":"1"}`, "prune"},
			{`"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{}"}`, "holds a manifest"},
			{long(256 << 10), "the limit is 262144"},
			{long(5 << 20), "no head can hold"},
			{`"settings":{"messages":[]}`, "settings: must be"},
			{`"settings":{"history":{"limit":-1}}`, "settings.history.limit"},
			{`"pendingContract":{"key":"notes","version":1}`, "only for Memories"},
		} {
			if _, err := readWith(c[0], last); err == nil || !strings.Contains(err.Error(), c[1]) {
				t.Errorf("%.60s: got %v, want %q", c[0], err, c[1])
			}
		}
	}
}
