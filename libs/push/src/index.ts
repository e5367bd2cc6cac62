export * from './aes-gcm-cipher.js';
