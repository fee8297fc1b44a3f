// Package bucket keeps Pages in object storage. Only the manager links it.
//
// A Page is one object, compressed with zstd, under the key
//
//	FOLDER/NAMESPACE/KIND/NAME/ID/STAY/PAGE.zst
//
// The folder belongs to one cluster, which writes and deletes in no other; see claim.go. The rest comes from the head's
// own metadata, so nothing that a tenant writes can lead to another namespace's keys, or to another address.
//
// s3.go and files.go are the two kinds of bucket, and health.go is what happens when one fails.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

const (
	suffix = ".zst"
	// maxObjectBytes is above the largest Page, compressed or not.
	maxObjectBytes = journal.MaxEntryBytes + 1<<20
)

var errNoKey = errors.New("no such key")

// objects is a kind of bucket.
type objects interface {
	// get reads up to maxObjectBytes. Its error is errNoKey only if the bucket is there and the key is not.
	get(ctx context.Context, key string) ([]byte, error)
	put(ctx context.Context, key string, data []byte) error
	// list visits the objects whose keys start with folder and a slash.
	list(ctx context.Context, folder string, visit func(key string, created time.Time)) error
	delete(ctx context.Context, key string) error
}

// Bucket is a storage.Keeper. A nil Bucket is that of a manager which has none, and refuses everything.
type Bucket struct {
	objects objects
	health  *health
	claim   claim
	// owned is true once the bucket has shown that the folder is this cluster's.
	owned atomic.Bool
}

// Options says which bucket to open.
type Options struct {
	// URL is s3://BUCKET/PREFIX or file:///PATH.
	URL string
	// Client reads from the API server, and Namespace is the manager's own.
	Client    client.Client
	Namespace string
	// Answered, if set, is told of each request to the bucket. The cause is empty if it succeeded.
	Answered func(operation string, took time.Duration, cause Cause)
}

// Open returns the bucket, even if that is down. Start must follow.
func Open(ctx context.Context, o Options) (*Bucket, error) {
	kind, err := parse(o.URL)
	if err != nil {
		return nil, err
	}
	b := &Bucket{objects: kind, health: newHealth(o.Answered), claim: claim{client: o.Client, namespace: o.Namespace}}
	if err := b.renew(ctx); b.claim.folder == "" {
		return nil, fmt.Errorf("keeping the name of the bucket's folder in the ConfigMap %s: %w", claimName, err)
	}
	return b, nil
}

// CheckURL refuses a URL that Open would. It makes no request.
func CheckURL(text string) error {
	_, err := parse(text)
	return err
}

// The errors of parse do not quote the URL, in case someone has put a password in it.
func parse(text string) (objects, error) {
	switch location, err := url.Parse(text); {
	case err != nil:
	case location.User != nil:
		return nil, errors.New("must hold no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case location.Scheme == "s3":
		return newS3(location)
	case location.Scheme == "file":
		return newFiles(location)
	}
	return nil, errors.New("must be like s3://BUCKET/PREFIX or file:///PATH")
}

// Folder is the cluster's own, or empty if there is no bucket. It does not change while the manager runs.
func (b *Bucket) Folder() string {
	if b == nil {
		return ""
	}
	return b.claim.folder
}

func entityOf(at storage.Place) string {
	return path.Join(at.Folder, at.Namespace, at.Subject.Kind.Resource(), at.Subject.Name, at.Subject.ID)
}

func folderOf(at storage.Place) string { return entityOf(at) + "/" + strconv.FormatInt(at.Stay, 10) }

func keyOf(at storage.Place, page string) string { return folderOf(at) + "/" + page + suffix }

// Neither can fail with these options. The window is smaller than the default, since each core has its own.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxObjectBytes))
)

// Get implements storage.Keeper.
func (b *Bucket) Get(ctx context.Context, at storage.Place, name string) (string, error) {
	if err := b.check(at); err != nil {
		return "", err
	}
	// The name comes from a head or another Page, which a restore may have made up.
	if !naming.IsPageOf(at.Subject, name) && !naming.IsStagedFor(at.Subject, name) {
		return "", storage.NoPage(name)
	}
	var compressed []byte
	err := b.health.do(ctx, opGet, patienceFor(name), func(ctx context.Context) (err error) {
		compressed, err = b.objects.get(ctx, keyOf(at, name))
		return err
	})
	if errors.Is(err, errNoKey) {
		return "", storage.NoPage(name)
	} else if err != nil {
		return "", err
	}
	data, err := decoder.DecodeAll(compressed, nil)
	if err != nil {
		return "", archive.Undecodable(name, err)
	}
	return string(data), nil
}

// Put implements storage.Keeper.
func (b *Bucket) Put(ctx context.Context, at storage.Place, page archive.Blob) error {
	if err := b.checkOwned(ctx, at); err != nil {
		return err
	}
	compressed := encoder.EncodeAll([]byte(page.Data), nil)
	return b.health.do(ctx, opPut, patienceFor(page.Name), func(ctx context.Context) error {
		return b.objects.put(ctx, keyOf(at, page.Name), compressed)
	})
}

// List implements storage.Keeper.
func (b *Bucket) List(ctx context.Context, at storage.Place) (pages []storage.Listed, _ error) {
	if err := b.check(at); err != nil {
		return nil, err
	}
	err := b.walk(ctx, folderOf(at), func(_ storage.Place, page storage.Listed) { pages = append(pages, page) })
	return pages, err
}

// EachOf visits the Pages of every stay that an entity has had in a folder.
func (b *Bucket) EachOf(ctx context.Context, at storage.Place, visit func(storage.Place, storage.Listed)) error {
	if err := b.check(at); err != nil {
		return err
	}
	return b.walk(ctx, entityOf(at), visit)
}

// Each visits every Page in the cluster's own folder: those of one namespace or, if that is empty, of all.
func (b *Bucket) Each(ctx context.Context, namespace string, visit func(storage.Place, storage.Listed)) error {
	if b == nil {
		return nil
	}
	return b.walk(ctx, path.Join(b.Folder(), namespace), visit)
}

// walk passes over the keys that are not Mnemo's.
func (b *Bucket) walk(ctx context.Context, folder string, visit func(storage.Place, storage.Listed)) error {
	return b.health.do(ctx, opList, listPatience, func(ctx context.Context) error {
		return b.objects.list(ctx, folder, func(key string, created time.Time) {
			if at, page, isOurs := parseKey(key); isOurs {
				visit(at, storage.Listed{Name: page, Created: created})
			}
		})
	})
}

// parseKey is the inverse of keyOf.
func parseKey(key string) (at storage.Place, page string, ok bool) {
	parts := strings.Split(key, "/")
	if len(parts) != 7 {
		return at, "", false
	}
	at.Folder, at.Namespace = parts[0], parts[1]
	at.Subject = v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: parts[3], ID: parts[4]}
	if parts[2] == v1alpha1.KindTranscript.Resource() {
		at.Subject.Kind = v1alpha1.KindTranscript
	}
	at.Stay, _ = strconv.ParseInt(parts[5], 10, 64) // Any fault shows in the comparison below.
	page = strings.TrimSuffix(parts[6], suffix)
	return at, page, keyOf(at, page) == key
}

// Delete implements storage.Keeper.
func (b *Bucket) Delete(ctx context.Context, at storage.Place, page storage.Listed) error {
	if err := b.checkOwned(ctx, at); err != nil {
		return err
	}
	return b.health.do(ctx, opDelete, patience, func(ctx context.Context) error {
		return b.objects.delete(ctx, keyOf(at, page.Name))
	})
}

// check refuses a place that could lead out of its entity's folder. A head that was created while there was no webhook
// can have any state.
func (b *Bucket) check(at storage.Place) error {
	switch {
	case b == nil:
		return unavailable("the entity is in a bucket, and the manager has none; start it with --bucket")
	case naming.CheckID("", at.Folder) != nil || naming.CheckID("", at.Subject.ID) != nil:
		return refusal.New(v1alpha1.ReasonCorrupt, "state", "must have UUIDs as its id and its bucket")
	}
	return nil
}

func (b *Bucket) checkOwned(ctx context.Context, at storage.Place) error {
	switch err := b.check(at); {
	case err != nil:
		return err
	case at.Folder != b.Folder():
		return unavailable("the entity's Pages are in another cluster's folder of the bucket until they are copied")
	case !b.owned.Load():
		return b.renew(ctx)
	}
	return nil
}
