package manager

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
)

// Options configures the manager. Start from DefaultOptions.
type Options struct {
	// MaxEntityBytes and MaxBucketEntityBytes are the sizes at which an entity refuses to grow, by its storage.
	MaxEntityBytes, MaxBucketEntityBytes int64
	// Bucket is the URL of the bucket, or empty for none.
	Bucket string
	// DefaultStorage is for new entities whose spec names none.
	DefaultStorage v1alpha1.Storage
	// Embedder is for the entities with spec.search.semantic.
	Embedder embedder.Options
	// Etcd is what all namespaces together may make etcd hold.
	Etcd budget.Limits
	// PageGrace is how long a Page that a fold replaced stays readable.
	PageGrace time.Duration
	// CacheBytes bounds the Page cache and, each separately, the search indexes and the creation orders.
	CacheBytes int64
	// Namespaces confines the manager. Empty means every namespace.
	Namespaces []string

	// WebhookAddress is the host:port that admission and the aggregated API are served on.
	WebhookAddress string
	// CertDir holds the webhook's tls.crt and tls.key.
	CertDir string
	// RotateCertificates has the manager make and renew the certificate itself, with CertDir as scratch space.
	RotateCertificates bool
	// MetricsAddress is the host:port of the authenticated metrics endpoint. Empty turns it off.
	MetricsAddress string
	// HealthAddress is the host:port of /healthz and /readyz. Empty turns them off.
	HealthAddress string
	// ProfileAddress is the host:port of Go's profiler, which asks for no credentials. Empty turns it off.
	ProfileAddress string
	// LeaderElection lets only one replica run the controllers. All serve the webhook.
	LeaderElection bool
	// SystemNamespace is where the manager is installed, and so where its Lease and Secret are.
	SystemNamespace string

	// Logger receives the manager's log. The default is controller-runtime's.
	Logger logr.Logger
	// Clock drives the timers of the controllers.
	Clock clock.WithTickerAndDelayedExecution
	// OnSynced, if set, is called once the manager has listed the objects it watches.
	OnSynced func()
}

// DefaultOptions returns the options of a manager started with no flags.
func DefaultOptions() Options {
	return Options{
		MaxEntityBytes:       256 << 20,
		MaxBucketEntityBytes: 64 << 30,
		DefaultStorage:       v1alpha1.StorageCluster,
		Embedder:             embedder.DefaultOptions(),
		// With large values etcd's file grows to one and a half times what it holds, and its default quota is 2 GiB.
		// kube-apiserver compacts every 5 minutes, up to the revision that it saw the time before.
		Etcd:            budget.Limits{Stored: 640 << 20, Replaced: 512 << 20, Window: 10 * time.Minute},
		PageGrace:       2 * time.Minute,
		CacheBytes:      64 << 20,
		WebhookAddress:  ":9443",
		SystemNamespace: "mnemo-system",
		Clock:           clock.RealClock{},
	}
}

// AddFlags gives each option a flag, whose default is the option's current value.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Var((*byteSize)(&o.MaxEntityBytes), "max-entity-bytes",
		"size at which a Memories or Transcript in the cluster refuses to grow")
	flags.Var((*byteSize)(&o.MaxBucketEntityBytes), "max-bucket-entity-bytes", "the same for one in the bucket")
	flags.StringVar(&o.Bucket, "bucket", o.Bucket,
		"`URL` of object storage for Pages: s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION, or file:///PATH")
	flags.StringVar((*string)(&o.DefaultStorage), "default-storage", string(o.DefaultStorage),
		"Cluster or Bucket, for new entities without a spec.storage")
	AddEmbedderFlags(flags, &o.Embedder)
	flags.Var((*byteSize)(&o.Etcd.Stored), "etcd-stored-bytes",
		"size that all of Mnemo's objects in etcd may have together")
	flags.Var((*byteSize)(&o.Etcd.Replaced), "etcd-window-bytes",
		"size of the old versions that writes may leave in etcd within --etcd-window")
	flags.DurationVar(&o.Etcd.Window, "etcd-window", o.Etcd.Window,
		"how long etcd keeps old versions: twice kube-apiserver's --etcd-compaction-interval")
	flags.DurationVar(&o.PageGrace, "page-grace", o.PageGrace,
		"how long a replaced Page stays readable; keep it above your longest export")
	flags.Var((*byteSize)(&o.CacheBytes), "cache-bytes",
		"size of the Page cache and, each separately, of the creation orders and the search indexes, "+
			"which get twice this with an embedder")
	flags.StringSliceVar(&o.Namespaces, "namespaces", o.Namespaces, "serve only these namespaces (default all)")
	flags.StringVar(&o.WebhookAddress, "webhook-address", o.WebhookAddress,
		"host:port to serve admission and the aggregated API on")
	flags.StringVar(&o.CertDir, "cert-dir", o.CertDir, "folder with the webhook's tls.crt and tls.key")
	flags.BoolVar(&o.RotateCertificates, "rotate-certificates", o.RotateCertificates,
		"make and renew the webhook's certificate, in the Secret "+certificateSecret)
	flags.StringVar(&o.MetricsAddress, "metrics-address", o.MetricsAddress,
		"host:port to serve metrics on, over HTTPS and to authorised callers (default off)")
	flags.StringVar(&o.HealthAddress, "health-address", o.HealthAddress,
		"host:port to serve /healthz and /readyz on (default off)")
	flags.StringVar(&o.ProfileAddress, "profile-address", o.ProfileAddress,
		"host:port to serve Go's profiler on, to anyone who can reach it; keep it on loopback (default off)")
	flags.BoolVar(&o.LeaderElection, "leader-elect", o.LeaderElection,
		"run the controllers in only one replica at a time")
	flags.StringVar(&o.SystemNamespace, "system-namespace", o.SystemNamespace,
		"namespace that the manager is installed in")
}

// AddEmbedderFlags is the part of AddFlags for the embedder.
func AddEmbedderFlags(flags *pflag.FlagSet, o *embedder.Options) {
	flags.StringVar(&o.URL, "embedder-url", o.URL,
		"base `URL` of an OpenAI-compatible embeddings API, such as http://localhost:11434/v1 (default none)")
	flags.StringVar(&o.Model, "embedder-model", o.Model, "`name` of the embedding model; a new one embeds all again")
	flags.StringVar(&o.KeyFile, "embedder-key-file", o.KeyFile, "`file` that holds the embedder's API key")
	flags.StringVar(&o.QueryPrefix, "embedder-query-prefix", o.QueryPrefix,
		"`text` to put before each query, such as 'query: ' for E5")
	flags.StringVar(&o.TextPrefix, "embedder-text-prefix", o.TextPrefix,
		"`text` to put before each item and message, such as 'passage: ' for E5")
	flags.Float64Var(&o.MinSimilarity, "embedder-min-similarity", o.MinSimilarity,
		"`cosine` below which a text is no hit by its meaning; it depends on the model")
	flags.DurationVar(&o.QueryTimeout, "embedder-query-timeout", o.QueryTimeout,
		"how long a search waits for the embedder before it goes by words alone")
}

// Validate reports every unusable option, by the name of its flag.
func (o *Options) Validate() error {
	var problems []error
	for _, flag := range []struct {
		name  string
		value int64
	}{
		{"--max-entity-bytes", o.MaxEntityBytes},
		{"--max-bucket-entity-bytes", o.MaxBucketEntityBytes},
		{"--cache-bytes", o.CacheBytes},
		{"--etcd-stored-bytes", o.Etcd.Stored},
		{"--etcd-window-bytes", o.Etcd.Replaced},
		{"--etcd-window", int64(o.Etcd.Window)},
	} {
		if flag.value <= 0 {
			problems = append(problems, fmt.Errorf("%s must be above zero", flag.name))
		}
	}
	if o.PageGrace < 0 {
		problems = append(problems, errors.New("--page-grace must not be negative"))
	}
	for _, namespace := range o.Namespaces {
		if reasons := validation.IsDNS1123Label(namespace); len(reasons) > 0 {
			why := strings.Join(reasons, "; ")
			problems = append(problems, fmt.Errorf("--namespaces: %q is not a namespace: %s", namespace, why))
		}
	}
	if o.RotateCertificates && o.CertDir == "" {
		problems = append(problems, errors.New("--rotate-certificates needs a --cert-dir that it can write to"))
	}
	if _, _, err := o.webhookHostPort(); err != nil {
		problems = append(problems, err)
	}
	return errors.Join(append(problems, o.validateStorage(), o.Embedder.Validate())...)
}

func (o *Options) validateStorage() error {
	switch {
	case o.DefaultStorage != v1alpha1.StorageCluster && o.DefaultStorage != v1alpha1.StorageBucket:
		return errors.New("--default-storage must be Cluster or Bucket")
	case o.Bucket == "" && o.DefaultStorage == v1alpha1.StorageBucket:
		return errors.New("--default-storage=Bucket needs a --bucket")
	case o.Bucket == "":
		return nil
	}
	if err := bucket.CheckURL(o.Bucket); err != nil {
		return fmt.Errorf("--bucket %w", err)
	}
	return nil
}

func (o *Options) webhookHostPort() (string, int, error) {
	host, portText, splitErr := net.SplitHostPort(o.WebhookAddress)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 {
		return "", 0, fmt.Errorf("--webhook-address: %q is not a host:port such as :9443", o.WebhookAddress)
	}
	return host, int(port), nil
}

// byteSize is a flag that takes a Kubernetes quantity, such as 256Mi.
type byteSize int64

func (b *byteSize) Type() string { return "quantity" }

func (b *byteSize) String() string {
	return resource.NewQuantity(int64(*b), resource.BinarySI).String()
}

func (b *byteSize) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	bytes, whole := quantity.AsInt64()
	if err != nil || !whole {
		return errors.New("want a whole number of bytes, such as 1000000 or 64Mi")
	}
	*b = byteSize(bytes)
	return nil
}
