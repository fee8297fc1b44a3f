// Package load runs the manager as a process of its own under the heaviest reads and checks that a tenant
// can ask for, and measures its memory and what other tenants notice. Its tests need Linux and `make test-long`.
//
// Set MNEMO_TEST_MANAGER to the path of a manager to test that one instead of a new build.
package load
