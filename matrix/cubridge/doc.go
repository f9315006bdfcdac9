// Package cubridge exchanges device memory between matrices and programs that use
// gorgonia.org/cu, without a copy. It is empty without the build tag cuda.
//
// Both sides must use the device's primary context. Each call waits for the work
// that the other side has queued.
package cubridge
