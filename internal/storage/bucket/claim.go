package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// A cluster names its folder of the bucket with a random UUID, which it keeps in a ConfigMap. That is not enough to
// keep two clusters apart, since a restore of etcd copies the ConfigMap, and every other identity with it.
//
// So the cluster also counts. Every minute it raises a number in the ConfigMap, and then writes it into the folder.
// The folder's number is therefore never the higher one, unless the ConfigMap is from a backup and its original has
// gone on since. Such a copy takes a new folder. It reads the old one, from which the mover copies its entities, and
// never writes or deletes there.

const (
	claimName   = "mnemo-bucket"
	claimPeriod = time.Minute
)

// errOtherFolder ends the manager, so that it starts again with the folder that the cluster has now.
var errOtherFolder = errors.New("the cluster has taken a new folder of the bucket; start the manager again")

type claim struct {
	client    client.Client
	namespace string

	// folder is set by Open, and never changes after it.
	folder string
	// mu is held during a renewal, and guards count.
	mu    sync.Mutex
	count int64
}

// Start renews the claim until the context ends. That also shows a failing bucket in the metrics of an idle manager.
func (b *Bucket) Start(ctx context.Context) error {
	ticker := time.NewTicker(claimPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := b.renew(ctx); errors.Is(err, errOtherFolder) {
			return err
		} else if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not renew the claim on the bucket's folder")
		}
	}
}

// NeedLeaderElection is false because every replica writes to the bucket.
func (*Bucket) NeedLeaderElection() bool { return false }

// renew makes sure that the folder is still the cluster's own, and raises its count.
func (b *Bucket) renew(ctx context.Context) error {
	c := &b.claim
	c.mu.Lock()
	defer c.mu.Unlock()
	var folder string
	var unread error
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() error {
		stored, count, err := c.read(ctx)
		if err != nil {
			return err
		}
		// If another replica raises the count between these two reads, the write below is a conflict.
		var reached int64
		folder = stored.Data["folder"]
		if reached, unread = b.countIn(ctx, folder); unread != nil && stored.ResourceVersion != "" {
			return nil // A count that rose without a look at the folder could catch up with the original's.
		}
		if reached > count {
			log.FromContext(ctx).Info("This cluster is an older copy of the one that has used its folder "+
				"of the bucket. It takes a new folder, and leaves the old one alone", "old", folder)
			folder, count = uuid.NewString(), 0
		}
		if unread == nil {
			count++
		}
		return c.write(ctx, stored, folder, count)
	})
	switch {
	case err != nil:
		return err
	case c.folder == "":
		c.folder = folder
	case c.folder != folder:
		b.owned.Store(false)
		return errOtherFolder
	}
	if unread != nil {
		return unread
	}
	b.owned.Store(true)
	// A full bucket must still be swept, so the folder is owned even if this fails.
	return b.health.do(ctx, opPut, patience, func(ctx context.Context) error {
		return b.objects.put(ctx, folder+"/claim", fmt.Appendln(nil, c.count))
	})
}

// read returns the ConfigMap, or one to be created. If it was deleted under a running manager, that puts it back.
func (c *claim) read(ctx context.Context) (*corev1.ConfigMap, int64, error) {
	stored := new(corev1.ConfigMap)
	err := c.client.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: claimName}, stored)
	if apierrors.IsNotFound(err) {
		stored.Namespace, stored.Name = c.namespace, claimName
		stored.Data = map[string]string{"folder": cmp.Or(c.folder, uuid.NewString())}
		return stored, c.count, nil
	} else if err != nil {
		return nil, 0, err
	}
	count, err := strconv.ParseInt(stored.Data["count"], 10, 64)
	return stored, count, errors.Join(err, naming.CheckID("data.folder", stored.Data["folder"]))
}

func (c *claim) write(ctx context.Context, stored *corev1.ConfigMap, folder string, count int64) (err error) {
	stored.Data = map[string]string{"folder": folder, "count": strconv.FormatInt(count, 10)}
	if stored.ResourceVersion == "" {
		err = c.client.Create(ctx, stored)
	} else {
		err = c.client.Update(ctx, stored)
	}
	if err == nil {
		c.count = count
	}
	return err
}

// countIn is the number in a folder, or 0 if it has none.
func (b *Bucket) countIn(ctx context.Context, folder string) (count int64, _ error) {
	err := b.health.do(ctx, opGet, patience, func(ctx context.Context) error {
		text, err := b.objects.get(ctx, folder+"/claim")
		if err == nil {
			count, err = strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		}
		return err
	})
	if errors.Is(err, errNoKey) {
		return 0, nil
	}
	return count, err
}
