package records

import (
	"encoding/json"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var recordType = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Record"}

// Export is the whole tree that a Record is part of, as a List in JSON with parents first.
// It leaves out what a cluster adds, so that equal trees give equal bytes.
func Export(source Finder, name string) ([]byte, error) {
	root, err := Root(source, name)
	if err != nil {
		return nil, err
	}
	below, err := Descendants(source, root.Name)
	if err != nil {
		return nil, err
	}
	list := v1alpha1.RecordList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, r := range slices.Insert(below, 0, root) {
		metadata := metav1.ObjectMeta{Name: r.Name, Labels: r.Labels}
		list.Items = append(list.Items, v1alpha1.Record{TypeMeta: recordType, ObjectMeta: metadata, Spec: r.Spec})
	}
	return []byte(value.Marshal(list) + "\n"), nil
}

// Forest is a checked set of whole trees. It is a Source that hands out copies.
type Forest struct {
	byName   map[string]*v1alpha1.Record
	byParent map[string][]*v1alpha1.Record
}

// ParseExport reads what Export wrote, or what kubectl prints for Records as JSON. It refuses
// a malformed or repeated Record, a missing parent and a cycle.
func ParseExport(text []byte) (*Forest, error) {
	var list struct {
		Kind  string            `json:"kind"`
		Items []json.RawMessage `json:"items"`
	}
	if err := jsonv2.Unmarshal(text, &list); err != nil {
		return nil, refusal.Invalid("", "is not a list of Records in JSON: %s", value.Cause(err))
	}
	if list.Kind != "List" && list.Kind != "RecordList" || len(list.Items) == 0 {
		return nil, refusal.Invalid("", "must be a List or RecordList with at least one item")
	}
	f := &Forest{byName: map[string]*v1alpha1.Record{}, byParent: map[string][]*v1alpha1.Record{}}
	records := make([]v1alpha1.Record, len(list.Items))
	for i, item := range list.Items {
		if err := f.add(item, &records[i]); err != nil {
			return nil, refusal.At("items", i, err)
		}
	}
	// A Record that cannot be reached from a root has a missing ancestor or is in a cycle. Root tells which.
	rooted := map[string]bool{}
	for queue := slices.Clone(f.byParent[""]); len(queue) > 0; queue = queue[1:] {
		rooted[queue[0].Name] = true
		queue = append(queue, f.byParent[queue[0].Name]...)
	}
	if i := slices.IndexFunc(records, func(r v1alpha1.Record) bool { return !rooted[r.Name] }); i >= 0 {
		_, why := Root(f, records[i].Name)
		return nil, refusal.At("items", i, refusal.Invalid("spec.parent", "%v", why))
	}
	return f, nil
}

func (f *Forest) add(item []byte, record *v1alpha1.Record) error {
	if err := json.Unmarshal(item, record); err != nil {
		return refusal.Invalid("", "is not a Record: %s", value.Cause(err))
	}
	switch {
	case record.TypeMeta != recordType:
		return refusal.Invalid("", "is not a Record of %s", recordType.APIVersion)
	case record.Name == "":
		return refusal.Invalid("metadata.name", "is required")
	case f.byName[record.Name] != nil:
		return refusal.Invalid("metadata.name", "an earlier item is named %q too", record.Name)
	}
	f.byName[record.Name] = record
	f.byParent[record.Spec.Parent] = append(f.byParent[record.Spec.Parent], record)
	if record.Spec.Type == v1alpha1.RecordCustom {
		return CheckCustom(record)
	}
	return checkCommit(record)
}

// CheckRestored refuses a commit's Record, from anyone but the manager, that lacks the name, fields or labels of one.
func CheckRestored(record *v1alpha1.Record) error {
	if err := checkCommit(record); err != nil {
		return err
	}
	spec := record.Spec
	if err := naming.CheckLabels(record.Labels, naming.RecordLabels(*spec.Subject, spec.Sequence)); err != nil {
		return err
	}
	return naming.CheckLabels(record.Labels, parentLabels(spec.Parent))
}

// checkCommit refuses a Record that no commit can have had.
func checkCommit(record *v1alpha1.Record) error {
	spec := record.Spec
	kind, shaped := v1alpha1.KindTranscript, spec.Range != nil && len(spec.Changes) == 0
	switch spec.Type {
	case v1alpha1.RecordMemoriesChanged:
		kind, shaped = v1alpha1.KindMemories, spec.Range == nil && len(spec.Changes) > 0
	case v1alpha1.RecordMessagesAppended, v1alpha1.RecordSegmentStarted:
	default:
		return refusal.Invalid("spec.type", "%.40q is not a type of Record", spec.Type)
	}
	if !shaped || spec.Custom != nil || spec.Subject == nil || spec.Subject.Kind != kind {
		return refusal.Invalid("spec", "does not have the fields of the type %s", spec.Type)
	}
	if want := naming.RecordName(*spec.Subject, spec.Sequence); record.Name != want {
		return refusal.Invalid("metadata.name", "must be %q for this subject and sequence", want)
	}
	return nil
}

// Get implements Source.
func (f *Forest) Get(name string) (v1alpha1.Record, bool, error) {
	if record := f.byName[name]; record != nil {
		return *record.DeepCopy(), true, nil
	}
	return v1alpha1.Record{}, false, nil
}

// Children implements Source. The children of "" are the roots.
func (f *Forest) Children(name string) ([]v1alpha1.Record, error) {
	var children []v1alpha1.Record
	for _, child := range f.byParent[name] {
		children = append(children, *child.DeepCopy())
	}
	return children, nil
}
