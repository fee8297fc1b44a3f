// Package chaos checks that Mnemo loses and repeats nothing while its parts fail. Run it with `make chaos`.
//
// Each seed gets a control plane with three etcd members, two replicas of the manager and three
// client processes, all on loopback. The seed picks the clients' calls and the order of the faults;
// how they interleave is up to the machine. Porcupine then checks what the clients saw against a
// sequential model, and the stored objects are checked against the same history.
package chaos
