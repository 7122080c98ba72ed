// The build writes this module with clients/bundle-sql.
declare const bundle: { core: string[]; full: string[] };
export default bundle;
